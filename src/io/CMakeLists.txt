qrush_layer(io
  SOURCES checkpoint_file.cpp checksum.cpp file.cpp json_text.cpp model_file.cpp onnx_graph.cpp
          tensorboard.cpp
  USES base
  LINKS nlohmann_json::nlohmann_json PkgConfig::isal PkgConfig::xxhash)
target_include_directories(qrush_io SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
