# A project that uses an installed shoal:
#   cmake -B build -DCMAKE_PREFIX_PATH=~/.local && cmake --build build
cmake_minimum_required(VERSION 3.24)
project(consumer LANGUAGES C CXX)

find_package(shoal 0.1 REQUIRED)

foreach(library shoal shoal_static)
  add_executable(c_with_${library} ../dbscan.c)
  target_link_libraries(c_with_${library} PRIVATE shoal::${library})

  add_executable(cpp_with_${library} dbscan.cpp)
  target_link_libraries(cpp_with_${library} PRIVATE shoal::${library})
endforeach()

if(TARGET shoal::shoal_mpi)
  add_executable(ranks ranks.c)
  target_link_libraries(ranks PRIVATE shoal::shoal_mpi)
endif()
