# Finds a CUDA toolkit that can build the back end, and sets qrush_has_cuda.

set(cuda_default AUTO)
if(DEFINED ENV{QRUSH_CUDA})
  set(cuda_default $ENV{QRUSH_CUDA})
endif()
set(QRUSH_CUDA ${cuda_default} CACHE STRING
    "Build the CUDA back end: ON, OFF, or AUTO if a toolkit is found")

set(qrush_has_cuda FALSE)
if(QRUSH_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(QRUSH_CUDA AND CMAKE_CUDA_COMPILER)
  # Machine code for Ampere and Hopper, and PTX, which the driver compiles for any other card.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 75-virtual 80-real 90-real)
  endif()
  enable_language(CUDA)
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
    set(qrush_has_cuda TRUE)
    set(CMAKE_CUDA_STANDARD 20)
    set(CMAKE_CUDA_EXTENSIONS OFF)
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)  # CMake knows it from 3.25.2 on.
    find_package(CUDAToolkit REQUIRED)
  endif()
endif()

if(QRUSH_CUDA AND NOT QRUSH_CUDA STREQUAL AUTO AND NOT qrush_has_cuda)
  message(FATAL_ERROR "QRUSH_CUDA is on, but no working nvcc of CUDA 12 or later is on PATH.")
endif()
