# Finds CUDA if it is wanted, and sets SHOAL_HAS_CUDA.
set(SHOAL_HAS_CUDA OFF)
if(SHOAL_CUDA STREQUAL "AUTO")
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_version)
  endif()
  if(nvcc_version MATCHES "release ([0-9]+)" AND CMAKE_MATCH_1 GREATER_EQUAL 12)
    set(SHOAL_HAS_CUDA ON)
  else()
    message(WARNING "shoal: no nvcc 12 or later was found, so this build is for the CPU only.\n"
                    "Put nvcc on the path or name it in CUDACXX, or set SHOAL_CUDA=OFF.")
  endif()
elseif(SHOAL_CUDA)
  set(SHOAL_HAS_CUDA ON)
endif()

if(SHOAL_HAS_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # The driver compiles the last one's PTX for later GPUs.
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
  endif()
  enable_language(CXX CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
  # CMake before 3.25.2 drops a CUDA_STANDARD of 20 in silence.
  add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
  set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
  set(CMAKE_CUDA_RUNTIME_LIBRARY None) # linked by name, so that C programs inherit it
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-fmad=false;-Xcompiler=-Wno-deprecated-enum-enum-conversion>")
endif()
