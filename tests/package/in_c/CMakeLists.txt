# A user's project that has no C++.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C)

find_package(runnel REQUIRED)
add_executable(pipeline ../../../examples/pipeline.c)
target_link_libraries(pipeline PRIVATE runnel::runnel)
