# cmake -DPRESETS=folder -DOUTPUT=file.cpp -P EmbedPresets.cmake defines preset_files().

file(GLOB files RELATIVE "${PRESETS}" "${PRESETS}/*/*.toml")
set(rows "")
foreach(file IN LISTS files)
  file(READ "${PRESETS}/${file}" text)
  string(REGEX REPLACE "\\.toml$" "" path "${file}")
  string(APPEND rows "{\"${path}\", R\"toml(${text})toml\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"settings/presets.h\"

std::span<const qrush::PresetFile> qrush::preset_files() {
static constexpr PresetFile kFiles[] = {
${rows}};
return kFiles;
}
")
