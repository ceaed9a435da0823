qrush_layer(device
  SOURCES cpu/engine.cpp
          cpu/feature_map.cpp cpu/forward_pass.cpp cpu/kernels.cpp cpu/layout.cpp cpu/network.cpp
          cpu/noise.cpp cpu/sharing.cpp cpu/trainer.cpp cpu/unit_activity.cpp
  USES nn
  LINKS hwy::hwy)
# The kernels keep arrays of vectors, which vectors of unknown length cannot form; Arm uses NEON.
target_compile_definitions(qrush_device PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
# Lets the optimiser's square roots vectorise.
target_compile_options(qrush_device PRIVATE -fno-math-errno)
set_source_files_properties(cpu/kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
