add_executable(example_dbscan dbscan.c)
target_link_libraries(example_dbscan PRIVATE shoal)
add_test(NAME example_dbscan COMMAND example_dbscan)
set_tests_properties(example_dbscan PROPERTIES LABELS cpu PASS_REGULAR_EXPRESSION "^0 0 0 1 1 -1 \n$")
