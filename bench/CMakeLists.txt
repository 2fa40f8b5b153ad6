add_library(bench_harness STATIC harness.c)
target_link_libraries(bench_harness PUBLIC shoal_static)

foreach(operation cells dbscan graphs radius_graph scan)
  add_executable(bench_${operation} bench_${operation}.c)
  target_link_libraries(bench_${operation} PRIVATE bench_harness)
endforeach()

if(SHOAL_HAS_CUDA)
  add_executable(bench_cub bench_cub.cu)
  target_link_libraries(bench_cub PRIVATE bench_harness)
endif()
