add_library(bench_harness STATIC harness.c)
target_link_libraries(bench_harness PUBLIC shoal_static)

foreach(operation cells dbscan graphs hdbscan knn radius_graph scan)
  add_executable(bench_${operation} bench_${operation}.c)
  target_link_libraries(bench_${operation} PRIVATE bench_harness)
endforeach()

if(SHOAL_HAS_CUDA)
  add_executable(bench_cub bench_cub.cu)
  target_link_libraries(bench_cub PRIVATE bench_harness)
endif()

if(SHOAL_HAS_MPI)
  add_executable(bench_ranks bench_ranks.c ../programs/npy.c)
  target_include_directories(bench_ranks PRIVATE ../programs)
  target_link_libraries(bench_ranks PRIVATE shoal_mpi_objects bench_harness)
endif()
