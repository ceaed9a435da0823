qrush_layer(policy
  SOURCES env_source.cpp evaluation.cpp onnx_export.cpp policy.cpp q_function.cpp
  USES device settings)
