# A project that builds shoal as a part of itself, and clusters an Eigen matrix:
#   cmake -B build -DSHOAL_REPOSITORY=<a URL or a path> && cmake --build build -j && build/centres
cmake_minimum_required(VERSION 3.24)
project(centres LANGUAGES C CXX)

set(SHOAL_REPOSITORY "" CACHE STRING "Where git finds shoal")
set(SHOAL_COMMIT main CACHE STRING "The commit, tag or branch of it")

include(FetchContent)
FetchContent_Declare(shoal GIT_REPOSITORY ${SHOAL_REPOSITORY} GIT_TAG ${SHOAL_COMMIT})
FetchContent_MakeAvailable(shoal)
find_package(Eigen3 REQUIRED NO_MODULE)

add_executable(centres centres.cpp)
target_compile_features(centres PRIVATE cxx_std_17)
target_link_libraries(centres PRIVATE shoal::shoal Eigen3::Eigen)
