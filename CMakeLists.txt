cmake_minimum_required(VERSION 3.24)

file(STRINGS include/shoal.h version_line REGEX "^#define SHOAL_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(shoal VERSION ${version} LANGUAGES C
        DESCRIPTION "Exact clustering of points on CPU threads and CUDA")

set(SHOAL_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO where nvcc is found")
set(SHOAL_MPI OFF CACHE STRING "Build libshoal_mpi: ON, OFF, or AUTO where MPI is found")
set(SHOAL_ISAS all CACHE STRING
    "The CPU's instruction sets to build for: all, or native for this machine's best alone")
set(SHOAL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(SHOAL_TESTS "Build the C tests, examples and native benchmarks" OFF)
option(SHOAL_WERROR "Treat warnings as errors" OFF)

# SKBUILD is also set within another project's wheel.
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  set(SHOAL_IS_WHEEL ON)
endif()

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${SHOAL_WERROR})

# The contract forbids fused multiply-add, in the library and in the tests' twins.
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-ffp-contract=off;-Wall;-Wextra;-Wshadow>")
# Kernels use & and | on conditions where a branch would be mispredicted.
add_compile_options($<$<COMPILE_LANG_AND_ID:C,Clang,AppleClang>:-Wno-bitwise-instead-of-logical>)
add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)
if(SHOAL_SANITIZE)
  add_compile_options(-fsanitize=${SHOAL_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=${SHOAL_SANITIZE})
endif()

if(WIN32) # which has no run path: a program finds a DLL beside itself
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

include(cmake/cuda.cmake)
include(cmake/mpi.cmake)
add_subdirectory(src)

if(PROJECT_IS_TOP_LEVEL)
  add_executable(gdbscan programs/gdbscan.c)
  target_link_libraries(gdbscan PRIVATE shoal_static)
endif()
if(PROJECT_IS_TOP_LEVEL AND SHOAL_HAS_MPI)
  add_executable(shoal-mpi programs/shoal-mpi.c programs/npy.c)
  target_link_libraries(shoal-mpi PRIVATE shoal_mpi_objects shoal_static)
endif()

if(SHOAL_IS_WHEEL)
  add_subdirectory(python)
endif()
include(cmake/install.cmake)
if(SHOAL_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()
