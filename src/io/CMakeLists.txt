find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)

qrush_layer(io
  SOURCES checkpoint_file.cpp checksum.cpp file.cpp json_text.cpp model_file.cpp tensorboard.cpp
  USES base
  LINKS nlohmann_json::nlohmann_json PkgConfig::isal PkgConfig::xxhash)
target_include_directories(qrush_io SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
