qrush_layer(policy
  SOURCES env_source.cpp evaluation.cpp onnx_export.cpp policy.cpp
  USES agent settings)
