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
  # The linter takes each build in the compilation database, and a few cover all branches.
  if(name MATCHES "^shoal_(grid|scan)_" AND NOT name MATCHES
     "avx2_(32_3|word32_least|complex128_mul)|baseline_(sliced_2|float64_add)")
    set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
  set(objects ${objects} $<TARGET_OBJECTS:${name}> PARENT_SCOPE)
endfunction()

# The grid kernels of one build, for each variant: see dbscan/grid/point.h.
macro(shoal_grid_objects build source)
  foreach(kind 32 64 sliced)
    string(REPLACE sliced 64 bits ${kind})
    foreach(axes 2 3)
      set(table shoal_grid_${build}_${kind}_${axes})
      shoal_objects(${table} SOURCES ${source} OPTIONS ${ARGN} DEFINITIONS GRID_TABLE=${table}
                    GRID_BITS=${bits} GRID_AXES=${axes} GRID_SLICED=$<STREQUAL:${kind},sliced>)
    endforeach()
  endforeach()
endmacro()

# The scan kernels of one build, for each value type and rule.
macro(shoal_scan_objects build source)
  foreach(type word32 word64 float32 float64 complex64 complex128)
    string(REGEX MATCH "([a-z]+)([0-9]+)" unused ${type})
    string(TOUPPER ${CMAKE_MATCH_1} kind)
    set(part_bits ${CMAKE_MATCH_2})
    if(kind STREQUAL "COMPLEX")
      math(EXPR part_bits "${part_bits} / 2")
    endif()
    foreach(rule add mul least)
      string(TOUPPER ${rule} rule_macro)
      set(kernel shoal_scan_${build}_${type}_${rule})
      shoal_objects(${kernel} SOURCES ${source} OPTIONS ${ARGN} DEFINITIONS
                    SCAN_${kind} SCAN_${rule_macro} SCAN_PART_BITS=${part_bits} SCAN_KERNEL=${kernel})
    endforeach()
  endforeach()
endmacro()

shoal_objects(shoal_host SOURCES
  core/array.c core/buffer.c core/call.c core/context.c core/device.c core/event_loop.c
  core/scratch.c core/sized.c core/staging.c core/values.c
  cpu/runtime.c primitives/key_table/cpu.c core/pool.c primitives/scan/cpu_pieces.c primitives/sort/cpu.c
  cells/arrays.c cells/sorts.c cells/cells.c cells/detector.c
  graph/compaction.c graph/components.c graph/edges.c graph/features.c tracks/tracks.c
  core/copy.c dbscan/dbscan.c dbscan/grid/grid.c dbscan/search.c
  dbscan/box.c space/groups.c neighbors/k_distances.c dbscan/predict.c dbscan/seams.c space/space.c
  summary/summary.c space/weights.c
  primitives/csr/csr.c space/points.c neighbors/radius_graph.c neighbors/search.c neighbors/sample.c neighbors/tree.c
  dbscan/grid/layout.c scan/reduce_by_key.c scan/scan.c primitives/scan/arrays.c primitives/scan/lines.c
  ranks/dbscan.c ranks/merge.c ranks/regions.c ranks/share.c ranks/tables.c ranks/team.c)

set(cpu_builds baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND cpu_builds avx2 avx512)
  set(avx2_options -mavx2 -mfma -mbmi -mbmi2)
  # Its masks and registers help, but 64-byte vectors lower the clock of some Xeons.
  set(avx512_options ${avx2_options} -mavx512f -mavx512vl -mavx512dq -mavx512bw
                     -mprefer-vector-width=256)
endif()
foreach(build ${cpu_builds})
  # Scans wait for memory, so AVX-512 shares those of AVX2.
  string(REPLACE avx512 avx2 scan_build ${build})
  if(build STREQUAL scan_build)
    shoal_scan_objects(${build} primitives/scan/cpu.c ${${build}_options})
  endif()
  shoal_objects(shoal_${build} SOURCES cpu/backend.c OPTIONS ${${build}_options}
                DEFINITIONS SHOAL_BUILD=${build} SHOAL_SCAN_BUILD=${scan_build})
  shoal_grid_objects(${build} dbscan/grid/cpu.c ${${build}_options})
endforeach()

if(SHOAL_HAS_CUDA)
  shoal_objects(shoal_cuda SOURCES
    cuda/backend.cu cells/cuda_tiles.cu cells/cuda.cu
    cuda/cooperative.cu graph/cuda.cu primitives/key_table/cuda.cu cuda/mailbox.cu cuda/memory.cu
    cuda/devices.cu primitives/scan/cuda_plan.cu neighbors/cuda.cu primitives/sort/cuda.cu space/cuda.cu cuda/watch.cu)
  shoal_scan_objects(cuda primitives/scan/cuda.cu)
  shoal_grid_objects(cuda dbscan/grid/cuda.cu)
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

if(SHOAL_HAS_MPI)
  add_library(shoal_mpi_objects OBJECT mpi/dbscan.c mpi/link.c)
  target_include_directories(shoal_mpi_objects PRIVATE ${PROJECT_SOURCE_DIR}/include .)
  target_link_libraries(shoal_mpi_objects PUBLIC MPI::MPI_C)
  add_library(shoal_mpi SHARED $<TARGET_OBJECTS:shoal_mpi_objects>)
  add_library(shoal::shoal_mpi ALIAS shoal_mpi)
  target_link_libraries(shoal_mpi PUBLIC shoal MPI::MPI_C)
  set_target_properties(shoal_mpi PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                                             INSTALL_RPATH $ORIGIN)
endif()
