cmake_minimum_required(VERSION 4.4)
list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_SOURCE_DIR}/cmake)
include(Requirements)
qrush_require_compiler()

project(qrush VERSION 0.1.0 DESCRIPTION "A fast engine for deep Q-learning" LANGUAGES C CXX)

option(QRUSH_BUILD_TESTS "Build the tests" OFF)
option(QRUSH_BUILD_BENCH "Build the benchmark programs" OFF)
option(QRUSH_BUILD_PYTHON "Build the package for Python_EXECUTABLE, which has nanobind" OFF)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# The build tree has the layout of an installation, so data files are found the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(Targets)
include(Embed)
include(FetchSourceDistribution)

qrush_find_dependencies()
include(Cuda)

add_subdirectory(src)
add_subdirectory(cli)
if(QRUSH_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(NOT SKBUILD)
  include(Install)
endif()

if(QRUSH_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
if(QRUSH_BUILD_BENCH)
  add_subdirectory(bench)
endif()
