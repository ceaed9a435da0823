qrush_layer(nn
  SOURCES architecture.cpp network_onnx.cpp networks.cpp onnx_graph.cpp weights.cpp
  USES base)
target_include_directories(qrush_nn SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
