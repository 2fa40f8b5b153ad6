# A project that uses an installed shoal:
#   cmake -B build -Dshoal_DIR="$(shoal info --cmake-dir)" && cmake --build build    from pip
#   cmake -B build -DCMAKE_PREFIX_PATH=~/.local && cmake --build build               from CMake
cmake_minimum_required(VERSION 3.24)
project(consumer LANGUAGES C CXX)

find_package(shoal 0.2 REQUIRED)
set(CMAKE_CXX_STANDARD 17)

foreach(library shoal shoal_static)
  if(NOT TARGET shoal::${library}) # a wheel has no static library
    continue()
  endif()
  add_executable(c_with_${library} ../dbscan.c)
  target_link_libraries(c_with_${library} PRIVATE shoal::${library})

  add_executable(cpp_with_${library} dbscan.cpp)
  target_link_libraries(cpp_with_${library} PRIVATE shoal::${library})
endforeach()

if(TARGET shoal::shoal_mpi)
  add_executable(ranks ranks.c)
  target_link_libraries(ranks PRIVATE shoal::shoal_mpi)
endif()
