find_package(Threads REQUIRED)
set(system_libraries Threads::Threads m)
set(objects "")

# Compiles SOURCES once more, with their own DEFINITIONS and OPTIONS, for both libraries.
function(shoal_objects name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;DEFINITIONS;OPTIONS")
  add_library(${name} OBJECT ${arg_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include .)
  target_compile_definitions(${name} PRIVATE ${arg_DEFINITIONS})
  target_compile_options(${name} PRIVATE ${arg_OPTIONS})
  set(objects ${objects} $<TARGET_OBJECTS:${name}> PARENT_SCOPE)
endfunction()

# The grid kernels of one build, for each precision and number of axes.
macro(shoal_grid_objects build source)
  foreach(bits 32 64)
    foreach(axes 2 3)
      set(table shoal_grid_${build}_${bits}_${axes})
      shoal_objects(${table} SOURCES ${source} OPTIONS ${ARGN}
                    DEFINITIONS GRID_BITS=${bits} GRID_AXES=${axes} GRID_TABLE=${table})
    endforeach()
  endforeach()
endmacro()

shoal_objects(shoal_host SOURCES
  core/array.c core/buffer.c core/call.c core/context.c core/device.c core/scratch.c core/sized.c
  core/staging.c
  cpu/memory.c cpu/pool.c cpu/sort.c cpu/tables.c
  ops/copy.c ops/dbscan.c ops/dbscan_all_pairs.c ops/dbscan_grid.c ops/grid_layout.c)

set(cpu_builds baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND cpu_builds avx2 avx512)
  set(avx2_options -mavx2 -mfma -mbmi -mbmi2)
  set(avx512_options ${avx2_options} -mavx512f -mavx512vl -mavx512dq -mavx512bw)
endif()
foreach(build ${cpu_builds})
  shoal_objects(shoal_${build} SOURCES cpu/backend.c
                DEFINITIONS SHOAL_BUILD=${build} OPTIONS ${${build}_options})
  shoal_grid_objects(${build} cpu/grid.c ${${build}_options})
endforeach()

if(SHOAL_HAS_CUDA)
  shoal_objects(shoal_cuda SOURCES
    cuda/backend.cu cuda/memory.cu cuda/runtime.cu cuda/sort.cu cuda/tables.cu)
  shoal_grid_objects(cuda cuda/grid.cu)
  list(APPEND system_libraries CUDA::cudart_static stdc++)
else()
  shoal_objects(shoal_cuda SOURCES cuda/absent.c)
endif()

add_library(shoal SHARED ${objects})
add_library(shoal_static STATIC ${objects})
foreach(library shoal shoal_static)
  add_library(shoal::${library} ALIAS ${library})
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
  target_link_libraries(${library} PRIVATE ${system_libraries})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME shoal LINKER_LANGUAGE C)
endforeach()
set_target_properties(shoal PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_link_options(shoal PRIVATE -Wl,--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
endif()
