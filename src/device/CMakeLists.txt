qrush_layer(device
  SOURCES device.cpp learner.cpp noise.cpp q_pass.cpp
          cpu/band_layers.cpp cpu/engine.cpp cpu/feature_map.cpp cpu/forward_pass.cpp cpu/kernels.cpp
          cpu/layer.cpp cpu/layers/sparse_linear.cpp cpu/layout.cpp cpu/learner.cpp cpu/network.cpp
          cpu/remembered_values.cpp cpu/sharing.cpp cpu/trainer.cpp cpu/unit_activity.cpp
          cuda/context.cpp cuda/frame_mirror.cpp cuda/layout.cpp cuda/learner.cpp cuda/network.cpp
          cuda/optimizer.cpp cuda/pass.cpp cuda/q_sweep.cpp cuda/sweep.cpp
  USES objective
  LINKS hwy::hwy qrush_gpu)
# Lets the optimiser's square roots vectorise.
target_compile_options(qrush_device PRIVATE -fno-math-errno)
set_source_files_properties(cpu/band_layers.cpp cpu/kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(NOT qrush_has_cuda)
  qrush_layer(gpu SOURCES cuda/no_gpu.cpp)
  return()
endif()
add_library(qrush_gpu STATIC cuda/gpu.cu)
target_include_directories(qrush_gpu PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
# Kernels may then call the standard library's constexpr functions, std::span's among them.
target_compile_options(qrush_gpu PRIVATE --expt-relaxed-constexpr -Xcompiler=-Wall,-Wextra)
# The runtime is small and loads the driver only when asked. gpu.cu does the same with cuBLAS, and
# the run path lets it find the toolkit's.
target_link_libraries(qrush_gpu PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
target_link_options(qrush_gpu INTERFACE LINKER:-rpath,${CUDAToolkit_LIBRARY_DIR})
