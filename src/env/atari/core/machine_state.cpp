#include "env/atari/core/machine_state.h"

#include <ale/ale_interface.hpp>
#include <ale/emucore/Cart2K.hxx>
#include <ale/emucore/Cart4K.hxx>
#include <ale/emucore/CartDPC.hxx>
#include <ale/emucore/CartE0.hxx>
#include <ale/emucore/CartF6.hxx>
#include <ale/emucore/CartF6SC.hxx>
#include <ale/emucore/CartF8.hxx>
#include <ale/emucore/CartF8SC.hxx>
#include <ale/emucore/CartFE.hxx>
#include <ale/emucore/M6502.hxx>
#include <ale/emucore/M6532.hxx>

#include "env/atari/core/picture_record.h"
#include "env/atari/emulator.h"

namespace qrush::atari {
namespace {

namespace stella = ale::stella;

template <class Number, size_t kCount>
void persist_array(Number (&values)[kCount], Archive& archive) {
  for (Number& value : values) archive(value);
}

/// The generator that fills RAM and the timer at each reset, as the count of numbers drawn.
void persist_random(stella::Random& random, uint32_t seed, Archive& archive) {
  uint32_t draws = random.draws;
  archive(draws);
  if (!archive.loading()) return;
  Archive::require(draws < 1U << 30, "count of random numbers");  // Millions of games.
  random.seed(seed);
  random.draws = 0;
  while (random.draws < draws) random.next();
}

void persist_cpu(stella::M6502& cpu, Archive& archive) {
  archive(cpu.A, cpu.X, cpu.Y, cpu.SP, cpu.PC, cpu.N, cpu.V, cpu.B, cpu.D, cpu.I, cpu.notZ, cpu.C,
          cpu.myExecutionStatus);
}

void persist_riot(stella::M6532& riot, Archive& archive) {
  persist_array(riot.myRAM, archive);
  archive(riot.myTimer, riot.myIntervalShift, riot.myCyclesWhenTimerSet,
          riot.myCyclesWhenInterruptReset, riot.myTimerReadAfterInterrupt, riot.myDDRA,
          riot.myDDRB);
  Archive::require(riot.myTimer < 256 && riot.myIntervalShift <= 10, "timer");
}

void persist_mask(int object, size_t table_bytes, const uint8_t*& mask, Archive& archive) {
  constexpr uint16_t kHidden = 0xFFFF;
  const uint8_t* hidden = stella::TIA::ourDisabledMaskTable;
  uint16_t offset = mask == hidden ? kHidden : mask_offset(object, mask);
  archive(offset);
  const bool is_hidden = offset == kHidden && object == kMissile0;
  Archive::require(is_hidden || size_t{offset} + kScreenWidth <= table_bytes, "object mask");
  mask = is_hidden ? hidden : mask_table(object) + offset;
}

void persist_objects(stella::TIA& tia, Archive& archive) {
  persist_array(tia.myColor, archive);
  archive(tia.myEnabledObjects, tia.myPlayfieldPriorityAndScore, tia.myCTRLPF, tia.myPF,
          tia.myCollision, tia.myNUSIZ0, tia.myNUSIZ1, tia.myREFP0, tia.myREFP1, tia.myGRP0,
          tia.myGRP1, tia.myDGRP0, tia.myDGRP1, tia.myCurrentGRP0, tia.myCurrentGRP1, tia.myENAM0,
          tia.myENAM1, tia.myENABL, tia.myDENABL, tia.myVDELP0, tia.myVDELP1, tia.myVDELBL,
          tia.myRESMP0, tia.myRESMP1, tia.myLastHMOVEClock, tia.myHMOVEBlankEnabled,
          tia.myM0CosmicArkMotionEnabled, tia.myM0CosmicArkCounter);
  Archive::require(tia.myEnabledObjects < stella::TIA::ScoreBit &&
                       tia.myPlayfieldPriorityAndScore % stella::TIA::ScoreBit == 0,
                   "objects");
  for (int16_t* x : {&tia.myPOSP0, &tia.myPOSM0, &tia.myPOSP1, &tia.myPOSM1, &tia.myPOSBL}) {
    archive(*x);
    Archive::require(*x >= 0 && *x < kScreenWidth, "object position");
  }
  for (int8_t* motion : {&tia.myHMP0, &tia.myHMM0, &tia.myHMP1, &tia.myHMM1, &tia.myHMBL}) {
    archive(*motion);
    Archive::require(*motion >= 0 && *motion < 16, "object motion");
  }

  persist_mask(kPlayer0, sizeof tia.ourPlayerMaskTable, tia.myCurrentP0Mask, archive);
  persist_mask(kMissile0, sizeof tia.ourMissleMaskTable, tia.myCurrentM0Mask, archive);
  persist_mask(kPlayer1, sizeof tia.ourPlayerMaskTable, tia.myCurrentP1Mask, archive);
  persist_mask(kMissile1, sizeof tia.ourMissleMaskTable, tia.myCurrentM1Mask, archive);
  persist_mask(kBall, sizeof tia.ourBallMaskTable, tia.myCurrentBLMask, archive);
  bool mirrored = tia.myCurrentPFMask != stella::TIA::ourPlayfieldTable[0];
  archive(mirrored);
  tia.myCurrentPFMask = stella::TIA::ourPlayfieldTable[mirrored ? 1 : 0];
}

void persist_beam(stella::TIA& tia, uint32_t cycle, Archive& archive) {
  constexpr int kLineClocks = 228;
  constexpr int kBufferLines = 300;
  auto pixel = static_cast<int32_t>(tia.myFramePointer - tia.myCurrentFrameBuffer);
  archive(tia.myVSYNC, tia.myVBLANK, tia.myDumpEnabled, tia.myDumpDisabledCycle,
          tia.myClockWhenFrameStarted, tia.myClockAtLastUpdate, tia.myClocksToEndOfScanLine,
          tia.myVSYNCFinishClock, tia.myScanlineCountForLastFrame, tia.myPartialFrameFlag,
          tia.myFrameGreyed, pixel);

  // The beam must stay inside the frame buffer for the rest of the frame.
  const int start = tia.myClockWhenFrameStarted;
  Archive::require(start <= 0 && start > -kLineClocks && cycle <= INT32_MAX / 3, "clock");
  tia.myClockStartDisplay = start + static_cast<int>(tia.myStartDisplayOffset);
  tia.myClockStopDisplay = start + static_cast<int>(tia.myStopDisplayOffset);
  const int64_t clocks_left = int64_t{tia.myClockStopDisplay} - tia.myClockAtLastUpdate;
  const int to_line_end = tia.myClocksToEndOfScanLine;
  Archive::require(to_line_end >= 0 && to_line_end <= kLineClocks && clocks_left >= 0, "beam");
  const int64_t line_end = int64_t{pixel} + std::min(to_line_end, kScreenWidth);
  const int64_t lines_after = (clocks_left - to_line_end + kLineClocks - 1) / kLineClocks;
  Archive::require(pixel >= 0 && line_end >= kScreenWidth && line_end % kScreenWidth == 0 &&
                       line_end / kScreenWidth + lines_after <= kBufferLines,
                   "beam");
  tia.myFramePointer = tia.myCurrentFrameBuffer + pixel;
}

/// A frame that ends early shows the one before the last beneath it, so both buffers count.
void persist_screens(stella::TIA& tia, Archive& archive) {
  for (uint8_t* screen : {tia.currentFrameBuffer(), tia.previousFrameBuffer()}) {
    archive.bytes(std::as_writable_bytes(std::span(screen, size_t{kScreenWidth} * tia.height())));
  }
}

void persist_segments(stella::CartridgeE0& cartridge, Archive& archive) {
  for (int segment = 0; segment < 3; ++segment) {
    uint16_t slice = cartridge.myCurrentSlice[segment];
    archive(slice);
    Archive::require(slice < 8, "cartridge bank");
    cartridge.peek(0xFE0 + segment * 8 + slice);  // Reading there switches the segment.
  }
}

void persist_coprocessor(stella::CartridgeDPC& chip, Archive& archive) {
  persist_array(chip.myTops, archive);
  persist_array(chip.myBottoms, archive);
  persist_array(chip.myCounters, archive);
  persist_array(chip.myFlags, archive);
  persist_array(chip.myMusicMode, archive);
  archive(chip.myRandomNumber, chip.mySystemCycles, chip.myFractionalClocks);
  for (const uint16_t counter : chip.myCounters) Archive::require(counter < 2048, "cartridge");
  Archive::require(std::abs(chip.myFractionalClocks) < 1, "cartridge");
}

template <class... Kinds>
bool is_one_of(const stella::Cartridge& cartridge) {
  return ((typeid(cartridge) == typeid(Kinds)) || ...);
}

void persist_cartridge(stella::Cartridge& cartridge, Archive& archive) {
  auto bank = static_cast<uint16_t>(cartridge.bank());
  archive(bank);
  Archive::require(bank < cartridge.bankCount(), "cartridge bank");
  cartridge.bank(bank);

  using namespace stella;
  if (auto* small = dynamic_cast<CartridgeF8SC*>(&cartridge)) {
    persist_array(small->myRAM, archive);
  } else if (auto* large = dynamic_cast<CartridgeF6SC*>(&cartridge)) {
    persist_array(large->myRAM, archive);
  } else if (auto* segmented = dynamic_cast<CartridgeE0*>(&cartridge)) {
    persist_segments(*segmented, archive);
  } else if (auto* chip = dynamic_cast<CartridgeDPC*>(&cartridge)) {
    persist_coprocessor(*chip, archive);
  } else if (!is_one_of<Cartridge2K, Cartridge4K, CartridgeF6, CartridgeF8, CartridgeFE>(
                 cartridge)) {
    throw Error(std::string("cannot save a game on a ") + cartridge.name());
  }
}

/// What ALE keeps to tell a game's score, lives and end: a few 32-bit numbers.
void persist_scoring(ale::RomSettings& scoring, Archive& archive) {
  stella::Serializer serializer;
  scoring.saveState(serializer);
  std::string numbers = serializer.get_str();
  const size_t size = numbers.size();
  archive(numbers);
  if (!archive.loading()) return;
  Archive::require(numbers.size() == size, "score");
  try {
    stella::Deserializer deserializer(numbers);
    scoring.loadState(deserializer);
  } catch (const char*) {
    Archive::require(false, "score");
  }
}

}  // namespace

void persist_machine(ale::ALEInterface& ale, Archive& archive) {
  std::string game = ale.romSettings->rom();
  archive(game);
  Archive::require(game == ale.romSettings->rom(), "game");

  stella::System& system = ale.theOSystem->console().system();
  // ALE attaches the RAM and timer chip, the TIA and the cartridge, in that order.
  auto& riot = static_cast<stella::M6532&>(*system.myDevices[0]);
  auto& cartridge = static_cast<stella::Cartridge&>(*system.myDevices[2]);
  archive(system.myCycles, system.myDataBusState);
  persist_random(system.rng(), ale.getInt("system_random_seed"), archive);
  persist_cpu(system.m6502(), archive);
  persist_riot(riot, archive);
  persist_screens(system.tia(), archive);
  persist_objects(system.tia(), archive);
  persist_beam(system.tia(), system.myCycles, archive);
  persist_cartridge(cartridge, archive);
  persist_scoring(*ale.romSettings, archive);

  ale::ALEState& controls = ale.environment->m_state;
  for (int* paddle : {&controls.m_left_paddle, &controls.m_right_paddle}) {
    archive(*paddle);
    Archive::require(*paddle >= controls.m_paddle_min && *paddle <= controls.m_paddle_max,
                     "paddle");
  }
  std::copy_n(riot.myRAM, std::size(riot.myRAM), ale.environment->m_ram.byte(0));
}

}  // namespace qrush::atari
