#pragma once

#include <ale/emucore/System.hxx>
#include <ale/emucore/TIA.hxx>
#include <array>
#include <cstdint>
#include <optional>

namespace qrush::atari {

/// The processor's way to the TIA during one run. Each access makes the TIA catch up with the beam,
/// and most are not worth that: they repeat what a register holds, wait for the next line, or read
/// a controller.
class TiaPort {
 public:
  explicit TiaPort(ale::stella::System& system)
      : system_(system),
        tia_(system.tia()),
        overrun_cycle_((tia_.myClockWhenFrameStarted / kPixelsPerCycle) +
                       tia_.myMaximumNumberOfScanlines * kCyclesPerLine) {
    held_.fill(-1);
  }

  static bool answers(uint16_t address) { return (address & 0x1080) == 0; }

  /// Returns the cycle at which the processor goes on.
  [[gnu::noinline]] uint32_t write(uint16_t address, uint8_t value, uint32_t cycle) {
    // Pushes to the stack's mirror of the TIA can share a cycle, which makes their order matter.
    // Any write ends a frame that has overrun.
    if (address < kRegisterCount && static_cast<int>(cycle) < overrun_cycle_) {
      if (address == kWaitForSync) {
        skipped_ = {address, value, cycle};
        const uint32_t into_line =
            (cycle - tia_.myClockWhenFrameStarted / kPixelsPerCycle) % kCyclesPerLine;
        return into_line == 0 ? cycle : cycle + kCyclesPerLine - into_line;
      }
      if (changes_nothing(address, value)) {
        skipped_ = {address, value, cycle};
        return cycle;
      }
    }
    skipped_.reset();
    const int target = address % kRegisterCount;
    if ((kPlainRegisters >> target & 1) != 0) held_[target] = value;
    system_.myCycles = cycle;
    tia_.TIA::poke(address, value);
    return system_.myCycles;
  }

  uint8_t read(uint16_t address) {
    last_read_cycle_ = system_.myCycles;
    return tia_.TIA::peek(address);  // Patched to catch up for collisions only.
  }

  /// If the run stops in mid-frame, the picture must reach as far as the last access.
  void catch_up() {
    if (last_read_cycle_) {
      system_.myCycles = *last_read_cycle_;
      tia_.TIA::peek(kFirstCollisions);
    }
    if (!skipped_) return;
    system_.myCycles = skipped_->cycle;
    tia_.TIA::poke(skipped_->address, skipped_->value);
  }

 private:
  struct Write {
    uint16_t address;
    uint8_t value;
    uint32_t cycle;
  };

  static constexpr int kCyclesPerLine = 76;
  static constexpr int kPixelsPerCycle = 3;
  static constexpr int kRegisterCount = 0x40;
  static constexpr int kFirstCollisions = 0x00;
  static constexpr int kWaitForSync = 0x02;
  static constexpr int kGraphics0 = 0x1B;
  static constexpr int kGraphics1 = 0x1C;
  /// Those that only hold a value: blanking (01), colours (06-09), reflection and playfield
  /// (0B-0F), sound (15-1A), enabling (1D-1F) and delays (25-27).
  static constexpr uint64_t kPlainRegisters = 0xE0'E7E0'FBC2;

  bool changes_nothing(int address, uint8_t value) const {
    // Writing one player's graphics also latches the other's, and the second also the ball's.
    if (address == kGraphics0) return tia_.myGRP0 == value && tia_.myDGRP1 == tia_.myGRP1;
    if (address == kGraphics1) {
      return tia_.myGRP1 == value && tia_.myDGRP0 == tia_.myGRP0 && tia_.myDENABL == tia_.myENABL;
    }
    return held_[address] == value;
  }

  ale::stella::System& system_;
  ale::stella::TIA& tia_;
  int overrun_cycle_;
  std::array<int16_t, kRegisterCount> held_{};
  std::optional<Write> skipped_;
  std::optional<uint32_t> last_read_cycle_;
};

}  // namespace qrush::atari
