# Sets qrush_has_cuda if a toolkit here can build the CUDA back end. One that cannot must not stop
# the build of someone who only wants the CPU.

set(cuda_default AUTO)
if(DEFINED ENV{QRUSH_CUDA})
  set(cuda_default $ENV{QRUSH_CUDA})
endif()
set(QRUSH_CUDA ${cuda_default} CACHE STRING
    "Build the CUDA back end: ON, OFF, or AUTO if a toolkit is found")
string(TOUPPER ${QRUSH_CUDA} cuda_wanted)

# A validator for find_program: whether nvcc can compile for us with `host` as its host compiler.
function(qrush_nvcc_accepts accepted host)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} -ccbin ${host} -std=c++20 -c -x cu /dev/null
                          -include cublas_v2.h -include span -o ${PROJECT_BINARY_DIR}/nvcc_check.o
                  RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    set(${accepted} FALSE PARENT_SCOPE)
  endif()
endfunction()

# nvcc refuses compilers that are newer than itself, so gpu.cu may need another than the rest.
set(cuda_hosts ${CMAKE_CXX_COMPILER} g++-15 g++-14 g++-13 g++-12 g++-11)
if(DEFINED ENV{CUDAHOSTCXX})
  set(cuda_hosts $ENV{CUDAHOSTCXX})
elseif(CMAKE_CUDA_HOST_COMPILER)
  set(cuda_hosts ${CMAKE_CUDA_HOST_COMPILER})
endif()

set(qrush_has_cuda FALSE)
if(cuda_wanted)
  find_program(CMAKE_CUDA_COMPILER NAMES $ENV{CUDACXX} nvcc HINTS ENV CUDA_PATH PATH_SUFFIXES bin)
  if(CMAKE_CUDA_COMPILER)
    find_program(qrush_cuda_host NAMES ${cuda_hosts} VALIDATOR qrush_nvcc_accepts NO_CACHE)
  endif()
endif()

if(qrush_cuda_host)
  set(CMAKE_CUDA_HOST_COMPILER ${qrush_cuda_host} CACHE FILEPATH "nvcc's host compiler" FORCE)
  if(NOT DEFINED ENV{CUDAARCHS})
    # Machine code for Ampere and Hopper, and PTX, which the driver compiles for any other card.
    set(CMAKE_CUDA_ARCHITECTURES 75-virtual 80-real 90-real CACHE STRING "CUDA architectures")
  endif()
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_EXTENSIONS OFF)
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  # The folder that has cuBLAS, not one that merely has a link to the runtime.
  file(REAL_PATH ${CUDA_cudart_static_LIBRARY} cuda_runtime)
  cmake_path(GET cuda_runtime PARENT_PATH CUDAToolkit_LIBRARY_DIR)
  set(QRUSH_CUBLAS_DIR ${CUDAToolkit_LIBRARY_DIR} CACHE PATH "Where a wheel looks for cuBLAS")
  # These name the host compiler's C++ library, which would be linked in place of our newer one.
  set(CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES "")
  set(CMAKE_CUDA_IMPLICIT_LINK_LIBRARIES "")
  set(CMAKE_CUDA_RUNTIME_LIBRARY None)
  set(qrush_has_cuda TRUE)
elseif(cuda_wanted AND NOT cuda_wanted STREQUAL AUTO)
  list(JOIN cuda_hosts ", " cuda_hosts)
  message(FATAL_ERROR "QRUSH_CUDA is on, but PATH has no nvcc of CUDA 12 or later that has cuBLAS's "
                      "headers and works with one of these: ${cuda_hosts}. Install a g++ that nvcc "
                      "accepts, or name one in CMAKE_CUDA_HOST_COMPILER.")
elseif(cuda_wanted AND CMAKE_CUDA_COMPILER)
  message(NOTICE "Leaving the CUDA back end out, since nvcc cannot build it; QRUSH_CUDA=ON says why.")
endif()
