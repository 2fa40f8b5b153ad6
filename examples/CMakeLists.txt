add_executable(example_dbscan dbscan.c)
target_link_libraries(example_dbscan PRIVATE shoal)
if(SHOAL_HAS_CUDA)
  add_executable(example_event_loop event_loop.c)
  target_link_libraries(example_event_loop PRIVATE shoal CUDA::cudart_static)
  add_test(NAME example_event_loop COMMAND example_event_loop)
  set_tests_properties(example_event_loop PROPERTIES LABELS cuda PASS_REGULAR_EXPRESSION
                       "^2 clusters, the first at 1.50\n1 clusters, the first at 7.25\ncell 1 is bad\n$")
endif()

add_test(NAME example_dbscan COMMAND example_dbscan)
set_tests_properties(example_dbscan PROPERTIES LABELS cpu PASS_REGULAR_EXPRESSION "^0 0 0 1 1 -1 \n$")
