# One suite for every back end: each program takes the device as its argument.
add_library(test_support STATIC support.c cell_support.c dbscan_support.c graph_support.c scan_twin.c)
target_link_libraries(test_support PUBLIC shoal m)

foreach(suite arrays cells compaction components context dbscan dbscan_hard event_loop scan search
              space tracks)
  add_executable(test_${suite} test_${suite}.c)
  target_link_libraries(test_${suite} PRIVATE test_support)
  add_test(NAME ${suite}_cpu COMMAND test_${suite} cpu)
  set_tests_properties(${suite}_cpu PROPERTIES LABELS cpu)
  add_test(NAME ${suite}_cuda COMMAND test_${suite} cuda)
  set_tests_properties(${suite}_cuda PROPERTIES LABELS cuda)
endforeach()

target_include_directories(test_search PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(test_space PRIVATE ${PROJECT_SOURCE_DIR}/src)
if(SHOAL_HAS_CUDA)
  target_compile_definitions(test_event_loop PRIVATE HAS_CUDA)
  target_link_libraries(test_event_loop PRIVATE CUDA::cudart_static)
endif()

# The runs above take the best instruction set there is.
foreach(isa baseline avx2)
  foreach(suite cells dbscan scan search space)
    add_test(NAME ${suite}_${isa} COMMAND test_${suite} cpu)
    set_tests_properties(${suite}_${isa} PROPERTIES LABELS isa ENVIRONMENT SHOAL_ISA=${isa})
  endforeach()
endforeach()

# The twins run on one thread, and would take minutes under ThreadSanitizer.
if(SHOAL_SANITIZE MATCHES "thread")
  target_compile_options(test_support PRIVATE -fno-sanitize=thread)
endif()
