enable_language(CXX)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE binding.cpp cells.cpp graphs.cpp
                    foreign.cpp hdbscan.cpp neighbors.cpp number_types.cpp parts.cpp points.cpp
                    scans.cpp text.cpp timepix.cpp timepix_columns.cpp)
# The wheel holds the kernels once, in the library that C programs link. Windows has no run path to
# find that by.
target_link_libraries(_native PRIVATE $<IF:$<PLATFORM_ID:Windows>,shoal_static,shoal>)
target_include_directories(_native PRIVATE ../src)
target_sources(_native PRIVATE $<TARGET_OBJECTS:shoal_platform>)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_link_options(_native PRIVATE -Wl,--exclude-libs,ALL)
elseif(APPLE AND NOT CMAKE_HOST_APPLE) # zig's linker cannot read nanobind's list of Python's symbols
  set_property(TARGET _native PROPERTY LINK_OPTIONS -Wl,-undefined,dynamic_lookup)
endif()
set(library_folder $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/lib)
set_target_properties(_native PROPERTIES INSTALL_RPATH ${library_folder})
install(TARGETS _native LIBRARY DESTINATION shoal)

if(SHOAL_HAS_MPI)
  nanobind_add_module(_native_mpi STABLE_ABI NB_SUPPRESS_WARNINGS mpi.cpp)
  target_link_libraries(_native_mpi PRIVATE shoal_mpi_objects shoal)
  target_include_directories(_native_mpi PRIVATE ../src)
  target_compile_definitions(_native_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  set_target_properties(_native_mpi PROPERTIES INSTALL_RPATH ${library_folder})
  # MPI often lies outside the system's folders.
  set_target_properties(_native_mpi shoal-mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS _native_mpi LIBRARY DESTINATION shoal)
  install(TARGETS shoal-mpi RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
