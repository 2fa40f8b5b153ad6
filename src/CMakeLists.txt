include(${PROJECT_SOURCE_DIR}/cmake/builds.cmake)

shoal_sources(core array.c buffer.c call.c context.c copy.c cpus.c device.c event_loop.c pool.c
                   scratch.c sized.c staging.c values.c)
shoal_sources(cpu runtime.c)
if(SHOAL_HAS_CUDA)
  shoal_sources(cuda cooperative.cu devices.cu mailbox.cu memory.cu watch.cu)
else()
  shoal_sources(cuda absent.c)
endif()

shoal_sources(primitives bitmap_ranks.c)
shoal_folder(primitives/csr csr.c)
shoal_folder(primitives/key_table)
shoal_folder(primitives/sort sort.c)
shoal_sources(primitives/scan arrays.c cpu_pieces.c cuda_plan.cu lines.c)
shoal_folder(space groups.c points.c space.c weights.c)

shoal_folder(scan checks.c reduce_by_key.c scan.c)
shoal_folder(graph compaction.c components.c edges.c features.c pairs.c)
shoal_folder(tracks tracks.c)
shoal_folder(cells arrays.c cells.c cuda_tiles.cu detector.c sorts.c)
shoal_sources(neighbors index.c source.c)
shoal_folder(neighbors/tree build.c)
shoal_folder(neighbors/walk aim.c)
shoal_folder(neighbors/products pairs.c products.c sample.c)
shoal_folder(neighbors/nearest k_distances.c knn.c nearest.c)
shoal_folder(neighbors/radius radius_graph.c)
shoal_folder(dbscan box.c dbscan.c predict.c seams.c)
shoal_folder(dbscan/search search.c)
shoal_sources(dbscan/grid grid.c layout.c)
shoal_folder(summary summary.c)
shoal_sources(ranks dbscan.c merge.c regions.c share.c tables.c team.c)

# Hopper's own matrix instructions need machine code for exactly that GPU.
if(SHOAL_HAS_CUDA)
  string(REPLACE native "${CMAKE_CUDA_ARCHITECTURES_NATIVE}" exact "${CMAKE_CUDA_ARCHITECTURES}")
  list(TRANSFORM exact REPLACE "^90-real$" "90a-real")
  list(TRANSFORM exact REPLACE "^90$" "90a-real;90-virtual")
  set_target_properties(shoal_cuda_neighbors_products PROPERTIES CUDA_ARCHITECTURES "${exact}")
endif()

# The variants of dbscan/grid/point.h.
foreach(kind 32 64 sliced)
  string(REPLACE sliced 64 bits ${kind})
  foreach(axes 2 3)
    shoal_kernels(dbscan/grid grid_${kind}_${axes} LINTED "avx2_grid_32_3|baseline_grid_sliced_2"
                  DEFINITIONS GRID_TABLE=grid_${kind}_${axes} GRID_BITS=${bits} GRID_AXES=${axes}
                              GRID_SLICED=$<STREQUAL:${kind},sliced>)
  endforeach()
endforeach()

# The variants of primitives/scan/algebra.h. Scans wait for memory, so AVX-512 shares those of AVX2.
string(REPLACE avx512 avx2 scan_builds "${cpu_builds}")
list(REMOVE_DUPLICATES scan_builds)
string(REPLACE =avx512 =avx2 scan_stand_ins "${stand_ins}")
set_source_files_properties(primitives/scan/lines.c PROPERTIES COMPILE_DEFINITIONS "${scan_stand_ins}")
foreach(type word32 word64 float32 float64 complex64 complex128)
  string(REGEX MATCH "([a-z]+)([0-9]+)" unused ${type})
  string(TOUPPER ${CMAKE_MATCH_1} kind)
  set(part_bits ${CMAKE_MATCH_2})
  if(kind STREQUAL "COMPLEX")
    math(EXPR part_bits "${part_bits} / 2")
  endif()
  foreach(rule add mul least)
    string(TOUPPER ${rule} rule_macro)
    shoal_kernels(primitives/scan scan_${type}_${rule} BUILDS ${scan_builds}
                  LINTED "avx2_scan_(word32_least|complex128_mul)|baseline_scan_float64_add"
                  DEFINITIONS SCAN_TABLE=scan_${type}_${rule} SCAN_${kind} SCAN_${rule_macro}
                              SCAN_PART_BITS=${part_bits})
  endforeach()
endforeach()

find_package(Threads REQUIRED)
set(system_libraries Threads::Threads m)
if(SHOAL_HAS_CUDA)
  list(APPEND system_libraries CUDA::cudart_static stdc++ ${CMAKE_DL_LIBS})
endif()
get_property(objects DIRECTORY PROPERTY SHOAL_OBJECTS)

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

# `cmake --build . --target headers` checks that every header compiles alone.
file(GLOB_RECURSE headers RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.h *.cuh)
add_library(headers OBJECT EXCLUDE_FROM_ALL)
foreach(header ${headers})
  string(REGEX REPLACE "\\.h$" ".c" source alone/${header})
  string(REGEX REPLACE "\\.cuh$" ".cu" source ${source})
  if((SHOAL_HAS_CUDA OR header MATCHES "\\.h$") AND (SHOAL_HAS_MPI OR NOT header MATCHES "^mpi/"))
    file(CONFIGURE OUTPUT ${source} CONTENT "#include \"${header}\"\n")
    target_sources(headers PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${source})
  endif()
endforeach()
target_include_directories(headers PRIVATE ${PROJECT_SOURCE_DIR}/include .)
target_compile_options(headers PRIVATE
  "$<$<COMPILE_LANGUAGE:C>:-O0;-Wno-unused;-Werror=implicit-function-declaration>"
  $<$<COMPILE_LANGUAGE:CUDA>:-w>)
set_target_properties(headers PROPERTIES EXPORT_COMPILE_COMMANDS OFF CUDA_ARCHITECTURES 75-virtual)
if(SHOAL_HAS_MPI)
  target_link_libraries(headers PRIVATE MPI::MPI_C)
endif()
