qrush_layer(nn
  SOURCES architecture.cpp input_scaling.cpp network_onnx.cpp networks.cpp onnx_graph.cpp weights.cpp
  USES base)
