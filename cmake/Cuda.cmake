# Sets qrush_has_cuda if a toolkit here can build the CUDA back end. One that cannot must not stop
# the build of someone who only wants the CPU.

set(cuda_default AUTO)
if(DEFINED ENV{QRUSH_CUDA})
  set(cuda_default $ENV{QRUSH_CUDA})
endif()
set(QRUSH_CUDA ${cuda_default} CACHE STRING
    "Build the CUDA back end: ON, OFF, or AUTO if a toolkit is found")
string(TOUPPER ${QRUSH_CUDA} cuda_wanted)

if(cuda_wanted STREQUAL ON AND NOT qrush_cuda_compiles)  # It may have been installed since.
  unset(qrush_cuda_compiles CACHE)
  if(NOT CMAKE_CUDA_COMPILER)
    unset(CMAKE_CUDA_COMPILER CACHE)
  endif()
endif()

set(qrush_has_cuda FALSE)
if(cuda_wanted)
  if(NOT CMAKE_CUDA_HOST_COMPILER)
    set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
  endif()
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(cuda_wanted AND CMAKE_CUDA_COMPILER)
  set(architectures_chosen "${CMAKE_CUDA_ARCHITECTURES}$ENV{CUDAARCHS}")
  enable_language(CUDA)
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
    if(NOT architectures_chosen)
      # Machine code for Ampere and Hopper, and PTX, which the driver compiles for any other card.
      set(CMAKE_CUDA_ARCHITECTURES 75-virtual 80-real 90-real CACHE STRING "CUDA architectures" FORCE)
    endif()
    find_package(CUDAToolkit QUIET)
    include(CheckSourceCompiles)
    block()
      unset(CMAKE_CXX_STANDARD)
      set(CMAKE_CUDA_ARCHITECTURES OFF)
      set(CMAKE_REQUIRED_FLAGS -std=c++20)
      check_source_compiles(CUDA "#include <cublas_v2.h>\n#include <span>
                                  int main() { return std::span<int>().size(); }" qrush_cuda_compiles)
    endblock()
    if(qrush_cuda_compiles AND TARGET CUDA::cudart_static)
      set(qrush_has_cuda TRUE)
    endif()
    set(CMAKE_CUDA_STANDARD 20)
    set(CMAKE_CUDA_EXTENSIONS OFF)
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)  # CMake knows it from 3.25.2 on.
  endif()
endif()

if(cuda_wanted AND NOT cuda_wanted STREQUAL AUTO AND NOT qrush_has_cuda)
  message(FATAL_ERROR "QRUSH_CUDA is on, but PATH has no nvcc of CUDA 12 or later that works with "
                      "${CMAKE_CXX_COMPILER} and has cuBLAS's headers.")
endif()
