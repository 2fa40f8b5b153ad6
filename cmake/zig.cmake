# Makes zig the compiler, for the target that the including toolchain file has set in zig_target.
# zig brings clang, a linker and the target's C library. It comes from PyPI's package ziglang,
# which the first python on the path must have, or else from the variable ZIG.
if(NOT DEFINED ENV{ZIG})
  if(NOT Python_EXECUTABLE)
    set(Python_EXECUTABLE python)
  endif()
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import ziglang; print(ziglang.__path__[0])"
                  OUTPUT_VARIABLE zig_folder OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  find_program(zig zig PATHS ${zig_folder} NO_DEFAULT_PATH NO_CACHE REQUIRED)
  set(ENV{ZIG} ${zig}) # CMake's trial compilations read this file again
endif()

set(CMAKE_C_COMPILER $ENV{ZIG} cc -target ${zig_target})
set(CMAKE_CXX_COMPILER $ENV{ZIG} c++ -target ${zig_target})
set(CMAKE_AR $ENV{ZIG} CACHE FILEPATH "")
set(CMAKE_USER_MAKE_RULES_OVERRIDE ${CMAKE_CURRENT_LIST_DIR}/zig_rules.cmake)
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
