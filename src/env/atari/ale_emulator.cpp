#include <ale/ale_interface.hpp>
#include <ale/emucore/MD5.hxx>
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <mutex>

#include "base/text.h"
#include "env/atari/core/machine_state.h"
#include "env/atari/emulator.h"
#include "env/atari/roms.h"
#include "os/process.h"

namespace qrush::atari {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kGameNames[] = {
#include <ale_game_names.inc>
};

fs::path rom_directory() {
  const std::string chosen = os::environment_variable("QRUSH_ROM_DIR");
  return chosen.empty() ? default_rom_directory() : fs::path(chosen);
}

std::unique_ptr<ale::RomSettings> scoring_rules(std::string_view game) {
  std::unique_ptr<ale::RomSettings> rules(ale::buildRomRLWrapper(game, ""));
  if (!rules) throw UsageError(formatted("unknown Atari game '{}'", game));
  return rules;
}

/// ALE exits the process on a ROM that it cannot use, so it is given none but the right one.
fs::path checked_rom(std::string_view game) {
  const std::string expected_md5 = scoring_rules(game)->md5();
  fs::path path = rom_directory() / formatted("{}.bin", game);
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw Error(formatted("cannot open the ROM {}; QRUSH_ROM_DIR names the folder of the ROMs",
                          path.string()));
  }
  std::vector<uint8_t> rom(1 << 16);  // More than any cartridge holds.
  file.read(reinterpret_cast<char*>(rom.data()), static_cast<std::streamsize>(rom.size()));
  if (ale::stella::MD5(rom.data(), file.gcount()) != expected_md5) {
    throw Error(
        formatted("{} is not the ROM of {}, whose MD5 is {}", path.string(), game, expected_md5));
  }
  return path;
}

unsigned checked_choice(std::string_view key, int value, const std::vector<unsigned>& available) {
  if (std::ranges::contains(available, static_cast<unsigned>(value))) return value;
  throw UsageError(formatted("{} = {} is not one of this game's: {}", key, value, available));
}

class AleEmulator final : public Emulator {
 public:
  AleEmulator(const fs::path& rom, Variation variation) {
    ale_.setFloat("repeat_action_probability", 0);
    ale_.setInt("random_seed", 0);
    ale_.loadROM(rom);
    if (variation.mode) {
      ale_.setMode(checked_choice("game_mode", *variation.mode, ale_.getAvailableModes()));
    }
    if (variation.difficulty) {
      ale_.setDifficulty(checked_choice("game_difficulty", *variation.difficulty,
                                        ale_.getAvailableDifficulties()));
    }
  }

  std::vector<int> minimal_actions() const override {
    const ale::ActionVect actions = ale_.getMinimalActionSet();
    return {actions.begin(), actions.end()};
  }

  std::vector<int> legal_actions() const override {
    const ale::ActionVect actions = ale_.getLegalActionSet();
    return {actions.begin(), actions.end()};
  }

  int screen_height() const override { return static_cast<int>(television().height()); }

  Greys greys() const override {
    // The palette follows each colour with its grey. ALE also looks there for an odd index.
    Greys result{};
    for (int i = 0; i < 256; ++i) {
      result[i] = ale_.theOSystem->colourPalette().getRGB((i + 1) % 256) & 0xFF;
    }
    return result;
  }

  uint32_t colour(uint8_t index) const override {
    return ale_.theOSystem->colourPalette().getRGB(index);
  }

  void start_game() override { ale_.reset_game(); }
  int run_frame(int joystick) override { return ale_.act(static_cast<ale::Action>(joystick)); }
  bool game_over() const override { return ale_.game_over(false); }
  int lives() const override { return ale_.romSettings->lives(); }

  std::span<const uint8_t> screen() override {
    return {television().currentFrameBuffer(), size_t{kScreenWidth} * television().height()};
  }

  std::span<const uint8_t> ram() const override {
    return {ale_.getRAM().array(), ale_.getRAM().size()};
  }

  void persist(Archive& archive) override { persist_machine(ale_, archive); }

 private:
  ale::stella::MediaSource& television() const { return ale_.theOSystem->console().mediaSource(); }

  ale::ALEInterface ale_;
};

}  // namespace

fs::path& default_rom_directory() {
  static fs::path directory = os::own_binary().parent_path().parent_path() / "share/qrush/roms";
  return directory;
}

std::span<const std::string_view> game_names() { return kGameNames; }

std::vector<std::string> action_names(std::string_view game, bool full_set) {
  const auto rules = scoring_rules(game);
  std::vector<std::string> names;
  for (const ale::Action action :
       full_set ? rules->getAllActions() : rules->getMinimalActionSet()) {
    names.emplace_back(kActionNames.at(action));
  }
  return names;
}

std::unique_ptr<Emulator> load_emulator(std::string_view game, Variation variation) {
  const fs::path rom = checked_rom(game);
  static std::once_flag silenced;
  std::call_once(silenced, [] { ale::Logger::setMode(ale::Logger::Error); });
  static std::mutex loading;  // ALE writes to globals while it loads a ROM.
  const std::lock_guard lock(loading);
  return std::make_unique<AleEmulator>(rom, variation);
}

}  // namespace qrush::atari
