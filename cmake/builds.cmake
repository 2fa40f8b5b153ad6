# Compiles the library's sources, and its kernels once for each build: see src/core/builds.h.

set(cpu_builds baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND cpu_builds avx2 avx512)
  set(avx2_options -mavx2 -mfma -mbmi -mbmi2)
  # Its masks and registers help, but 64-byte vectors lower the clock of some Xeons.
  set(avx512_options ${avx2_options} -mavx512f -mavx512vl -mavx512dq -mavx512bw
                     -mprefer-vector-width=256)
endif()

function(shoal_runs_here build result)
  include(CheckCSourceRuns)
  set(CMAKE_REQUIRED_INCLUDES ${PROJECT_SOURCE_DIR}/src)
  string(TOUPPER BUILD_${build} least)
  check_c_source_runs("#include <core/instruction_set.h>
                       int main(void) { return best_cpu_build() < ${least}; }" ${result})
endfunction()

if(SHOAL_ISAS STREQUAL "native")
  set(best baseline)
  foreach(build ${cpu_builds})
    shoal_runs_here(${build} SHOAL_RUNS_${build})
    if(SHOAL_RUNS_${build})
      set(best ${build})
    endif()
  endforeach()
  set(cpu_builds ${best})
elseif(NOT SHOAL_ISAS STREQUAL "all")
  message(FATAL_ERROR "shoal: SHOAL_ISAS is '${SHOAL_ISAS}'; it must be all or native.")
endif()

# A build that is left out is stood in for by the first that is not.
set(stand_ins "")
foreach(build baseline avx2 avx512 cuda)
  string(TOUPPER ${build} slot)
  if(NOT build IN_LIST cpu_builds AND NOT (build STREQUAL "cuda" AND SHOAL_HAS_CUDA))
    list(GET cpu_builds 0 build)
  endif()
  list(APPEND stand_ins SHOAL_FOR_${slot}=${build})
endforeach()

function(shoal_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  set_property(DIRECTORY APPEND PROPERTY SHOAL_OBJECTS $<TARGET_OBJECTS:${name}>)
endfunction()

shoal_objects(shoal_drivers)

# Sources that are compiled once. Those for CUDA are left out of a build without it.
function(shoal_sources folder)
  foreach(source ${ARGN})
    if(source MATCHES "\\.c$")
      target_sources(shoal_drivers PRIVATE ${folder}/${source})
      set_source_files_properties(${folder}/${source} PROPERTIES COMPILE_DEFINITIONS "${stand_ins}")
    elseif(SHOAL_HAS_CUDA)
      target_sources(shoal_drivers PRIVATE ${folder}/${source})
    endif()
  endforeach()
endfunction()

# A folder's cpu.c for each instruction set, or for BUILDS, and its cuda.cu. The linter takes the
# builds in the compilation database, so that has only those that match LINTED.
function(shoal_kernels folder name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "LINTED" "BUILDS;DEFINITIONS")
  if(NOT arg_BUILDS)
    set(arg_BUILDS ${cpu_builds})
  endif()
  if(SHOAL_HAS_CUDA)
    list(APPEND arg_BUILDS cuda)
  endif()
  foreach(build ${arg_BUILDS})
    set(target shoal_${build}_${name})
    shoal_objects(${target} ${folder}/$<IF:$<STREQUAL:${build},cuda>,cuda.cu,cpu.c>)
    target_compile_definitions(${target} PRIVATE SHOAL_BUILD=${build} ${arg_DEFINITIONS})
    target_compile_options(${target} PRIVATE ${${build}_options})
    if(NOT target MATCHES "${arg_LINTED}")
      set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    endif()
  endforeach()
endfunction()

# An operation or a primitive: its sources, and its kernels. Only code with vectors differs from one
# instruction set to the next, and that is in headers named cpu_*.h.
function(shoal_folder folder)
  string(REPLACE / _ name ${folder})
  file(GLOB vector_code ${folder}/cpu_*.h)
  if(vector_code)
    set(linted "baseline|avx")
  else()
    set(linted baseline)
  endif()
  shoal_sources(${folder} ${ARGN})
  shoal_kernels(${folder} ${name} LINTED ${linted})
endfunction()
