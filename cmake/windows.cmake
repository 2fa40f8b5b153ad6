# A toolchain file: builds for x86-64 Windows, there or on Linux, where it tests under Wine.
# The kernels use GNU C's vectors, which Microsoft's compiler lacks.
if(NOT CMAKE_HOST_WIN32)
  set(CMAKE_SYSTEM_NAME Windows)
  set(CMAKE_SYSTEM_PROCESSOR AMD64)
  set(CMAKE_CROSSCOMPILING_EMULATOR wine)
endif()
set(zig_target x86_64-windows-gnu)
include(${CMAKE_CURRENT_LIST_DIR}/zig.cmake)
set(CMAKE_RC_COMPILER $ENV{ZIG}) # CMake wants one, but there are no resources
