# Built against an installed qrush:  cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 4.4)
project(qrush_examples LANGUAGES CXX)

if(NOT TARGET qrush::qrush)
  find_package(qrush 0.1 REQUIRED)
endif()

add_executable(helicopter helicopter.cpp)
target_link_libraries(helicopter PRIVATE qrush::qrush)

add_executable(run_policy run_policy.cpp)
target_link_libraries(run_policy PRIVATE qrush::qrush)
