add_executable(bench_dbscan bench_dbscan.c harness.c)
target_link_libraries(bench_dbscan PRIVATE shoal_static)
