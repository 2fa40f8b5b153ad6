# One suite for every back end: each program takes the device as its argument.
file(GLOB support_sources */*.c)
list(FILTER support_sources EXCLUDE REGEX "/test_[a-z_]+\\.c$")
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(test_support PUBLIC m)

foreach(suite arrays cells compaction components context dbscan dbscan_bulk dbscan_hard event_loop
              faults hdbscan nearest parts runtime scan search space stream summary tracks)
  file(GLOB source */test_${suite}.c)
  add_executable(test_${suite} ${source})
  target_link_libraries(test_${suite} PRIVATE test_support
                        $<IF:$<STREQUAL:${suite},runtime>,shoal_static,shoal>)
  add_test(NAME ${suite}_cpu COMMAND test_${suite} cpu)
  set_tests_properties(${suite}_cpu PROPERTIES LABELS cpu)
  add_test(NAME ${suite}_cuda COMMAND test_${suite} cuda)
  set_tests_properties(${suite}_cuda PROPERTIES LABELS cuda)
endforeach()

# The longest goes first, or one core would end alone with it.
set_tests_properties(search_cpu PROPERTIES COST 1000)

find_package(Threads REQUIRED)
target_link_libraries(test_nearest PRIVATE Threads::Threads)

if(SHOAL_HAS_CUDA)
  foreach(suite event_loop runtime)
    target_compile_definitions(test_${suite} PRIVATE HAS_CUDA)
    target_link_libraries(test_${suite} PRIVATE CUDA::cudart_static)
  endforeach()
  add_executable(test_overlap core/test_overlap.c)
  target_link_libraries(test_overlap PRIVATE test_support shoal CUDA::cudart_static)
  add_test(NAME overlap_cuda COMMAND test_overlap cuda)
  set_tests_properties(overlap_cuda PROPERTIES LABELS cuda)
endif()

# These two take a device as well, but need more than the suites above.
function(device_suite name source)
  add_executable(test_${name} ${source})
  target_link_libraries(test_${name} PRIVATE ${ARGN})
  foreach(device cpu cuda)
    add_test(NAME ${name}_${device} COMMAND test_${name} ${device})
    set_tests_properties(${name}_${device} PROPERTIES LABELS ${device})
  endforeach()
endfunction()
device_suite(allocators core/test_allocators.c test_support shoal)
if(SHOAL_HAS_CUDA)
  target_compile_definitions(test_allocators PRIVATE HAS_CUDA)
  target_link_libraries(test_allocators PRIVATE CUDA::cudart_static)
endif()
if(NOT CMAKE_CROSSCOMPILING) # a cross toolchain may have only C
  enable_language(CXX)
  device_suite(hpp cpp/test_hpp.cpp shoal)
  set_target_properties(test_hpp PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
  target_compile_options(test_hpp PRIVATE -O0 -Wall -Wextra -Wpedantic -Wshadow -Wconversion)
endif()

# It needs fmemopen, and the reader of shoal-mpi.
if(NOT WIN32)
  add_executable(test_parsers programs/test_parsers.c ${PROJECT_SOURCE_DIR}/programs/npy.c)
  target_include_directories(test_parsers PRIVATE ${PROJECT_SOURCE_DIR}/programs)
  target_link_libraries(test_parsers PRIVATE test_support shoal)
  add_test(NAME parsers COMMAND test_parsers cpu)
  set_tests_properties(parsers PROPERTIES LABELS cpu)
endif()

add_executable(test_timepix timepix/test_timepix.c)
target_link_libraries(test_timepix PRIVATE test_support shoal)
add_test(NAME timepix COMMAND test_timepix cpu)
set_tests_properties(timepix PROPERTIES LABELS cpu)

# The runs above take the best instruction set there is.
if(SHOAL_ISAS STREQUAL "all" AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(lower_isas baseline)
  if(NOT CMAKE_CROSSCOMPILING)
    shoal_runs_here(avx512 SHOAL_RUNS_avx512)
  endif()
  if(CMAKE_CROSSCOMPILING OR SHOAL_RUNS_avx512)
    list(APPEND lower_isas avx2)
  endif()
endif()
foreach(isa ${lower_isas})
  foreach(suite cells dbscan dbscan_bulk hdbscan nearest scan search space)
    add_test(NAME ${suite}_${isa} COMMAND test_${suite} cpu)
    set_tests_properties(${suite}_${isa} PROPERTIES LABELS isa ENVIRONMENT SHOAL_ISA=${isa})
  endforeach()
endforeach()

if(SHOAL_HAS_MPI)
  add_executable(test_ranks ranks/test_ranks.c)
  target_link_libraries(test_ranks PRIVATE test_support shoal_mpi)
  # Open MPI must be told that it may run as root, and with more ranks than cores.
  set(mpi_environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
      OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
  foreach(run 1_cpu 2_cpu 3_cpu 8_cpu 2_cuda)
    string(REPLACE _ ";" parts ${run})
    list(POP_FRONT parts ranks device)
    add_test(NAME ranks_${run} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
                                       $<TARGET_FILE:test_ranks> ${device})
    set_tests_properties(ranks_${run} PROPERTIES LABELS "mpi;${device}" PROCESSORS ${ranks}
                                                 ENVIRONMENT "${mpi_environment}" TIMEOUT 600)
  endforeach()
endif()

# Release 0.1's examples that need more than a compiler, with its headers and this library.
set(release ${PROJECT_SOURCE_DIR}/tests/releases/0.1)
function(released_example name labels output)
  add_executable(released_${name} ${release}/${name}.c)
  target_include_directories(released_${name} BEFORE PRIVATE ${release})
  target_link_libraries(released_${name} PRIVATE ${ARGN})
  set_target_properties(released_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_test(NAME released_${name} COMMAND released_${name})
  set_tests_properties(released_${name} PROPERTIES LABELS "${labels}" ENVIRONMENT "${mpi_environment}"
                                                   PASS_REGULAR_EXPRESSION "${output}")
endfunction()
if(SHOAL_HAS_CUDA)
  released_example(event_loop cuda "^2 clusters, the first at 1.50\n" shoal CUDA::cudart_static)
endif()
if(SHOAL_HAS_MPI)
  released_example(ranks "mpi;cpu" "rank 0 of 1: " shoal_mpi)
endif()

# The twins run on one thread, and would take minutes under ThreadSanitizer.
if(SHOAL_SANITIZE MATCHES "thread")
  target_compile_options(test_support PRIVATE -fno-sanitize=thread)
endif()
