qrush_layer(io
  SOURCES checkpoint_file.cpp checksum.cpp directory.cpp directory_lock.cpp episode_log.cpp file.cpp
          json_text.cpp log_csv.cpp metric_log.cpp model_file.cpp tensorboard.cpp
  USES base
  LINKS nlohmann_json::nlohmann_json PkgConfig::isal PkgConfig::xxhash ${LIBCSV_LIBRARY})
target_include_directories(qrush_io SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
