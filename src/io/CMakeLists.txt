qrush_layer(io
  SOURCES checkpoint_file.cpp checksum.cpp directory.cpp directory_lock.cpp episode_log.cpp file.cpp
          json_text.cpp log_csv.cpp metric_log.cpp model_file.cpp npz_file.cpp tensorboard.cpp
          zip_file.cpp
  USES base
  LINKS nlohmann_json::nlohmann_json xxhash::xxhash ZLIB::ZLIB)
