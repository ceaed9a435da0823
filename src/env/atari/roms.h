#pragma once

#include <filesystem>

namespace qrush::atari {

/// Where the ROMs are, unless QRUSH_ROM_DIR says otherwise. A front end may assign to it as it
/// starts; at first it is ../share/qrush/roms, from the folder of the binary that holds this code.
std::filesystem::path& default_rom_directory();

}  // namespace qrush::atari
