#include "env/atari/core/cpu.h"

#include <ale/emucore/M6502.hxx>
#include <ale/emucore/M6532.hxx>
#include <algorithm>

#include "env/atari/core/tia_port.h"

namespace qrush::atari {
namespace {

using ale::stella::M6502;
using ale::stella::M6532;
using ale::stella::System;

// Opcodes: reads of a full address, and branches.
constexpr uint8_t kLda = 0xAD, kLdx = 0xAE, kLdy = 0xAC, kBit = 0x2C;
constexpr uint8_t kBpl = 0x10, kBmi = 0x30, kBne = 0xD0;

[[gnu::always_inline]] inline const System::PageAccess& page_of(const System::PageAccess* pages,
                                                                uint16_t address) {
  return pages[(address & System::myAddressMask) >> System::myPageSize];
}

struct Wait {
  uint32_t turns = 0;
  uint32_t cycles = 0;
};

/// Games pass the rest of a blanking period in a loop of two instructions: read the timer, branch
/// back. Given such a read, which ends before `branch_address`, returns the turns that can be
/// left out because the next one overwrites all that they did.
[[gnu::noinline]] Wait timer_wait(System& system, uint8_t opcode, uint16_t address,
                                  uint16_t branch_address, uint32_t cycle, uint32_t max_turns) {
  constexpr int kLoopBytes = 5;
  const auto code = [&](uint16_t at) -> int {
    const uint8_t* page = page_of(system.myPageAccessTable, at).directPeekBase;
    return page != nullptr ? page[at & System::myPageMask] : -1;
  };
  const uint16_t loop_end = branch_address + 2;
  const uint16_t loop_start = loop_end - kLoopBytes;
  const int branch = code(branch_address);
  if (branch != kBpl && branch != kBmi && (branch != kBne || opcode == kBit)) return {};
  if (code(loop_start) != opcode || code(branch_address + 1) != 0x100 - kLoopBytes) return {};

  const auto& riot = static_cast<const M6532&>(*page_of(system.myPageAccessTable, address).device);
  const bool reads_flag = (address & 1) != 0;
  const uint32_t turn_cycles = (loop_start ^ loop_end) > 0xFF ? 8 : 7;
  Wait wait;
  while (wait.turns < max_turns) {
    const uint32_t elapsed = cycle + wait.cycles - 1 - riot.myCyclesWhenTimerSet;
    const int64_t ticks_left = int64_t{riot.myTimer} - (elapsed >> riot.myIntervalShift) - 1;
    if (ticks_left < 0) break;  // Reading an expired timer changes it.
    const int64_t value = reads_flag ? 0 : ticks_left;
    if (branch == kBne ? value == 0 : (value >= 0x80) != (branch == kBmi)) break;
    const uint32_t tick_cycles = 1U << riot.myIntervalShift;
    const uint32_t cycles_to_tick = tick_cycles - (elapsed & (tick_cycles - 1));
    const uint32_t turns =
        std::min((cycles_to_tick + turn_cycles - 1) / turn_cycles, max_turns - wait.turns);
    wait.turns += turns;
    wait.cycles += turns * turn_cycles;
  }
  return wait;
}

[[gnu::noinline]] uint8_t read_device(System& system, TiaPort& tia, uint16_t address,
                                      uint32_t cycle, uint8_t data_bus) {
  system.myCycles = cycle;
  system.myDataBusState = data_bus;
  return TiaPort::answers(address) ? tia.read(address) : system.peek(address);
}

/// Named as in ALE's instructions. N, V and notZ are set when not zero, which saves a comparison.
struct Registers {
  uint8_t A, X, Y, SP;
  uint16_t PC;
  unsigned N, V, notZ;
  bool B, D, I, C;
};

template <class From, class To>
[[gnu::always_inline]] inline void copy_registers(const From& from, To& to) {
  to.A = from.A, to.X = from.X, to.Y = from.Y, to.SP = from.SP, to.PC = from.PC;
  to.N = from.N, to.V = from.V, to.notZ = from.notZ;
  to.B = from.B, to.D = from.D, to.I = from.I, to.C = from.C;
}

/// What ALE's instructions work on. It is a local of `run_cpu`, and every method is inlined, so
/// that it lives in the host's registers.
struct Processor : Registers {
  [[gnu::always_inline]] uint8_t status() const {
    return (N != 0) << 7 | (V != 0) << 6 | 1 << 5 | B << 4 | D << 3 | I << 2 | (notZ == 0) << 1 | C;
  }

  [[gnu::always_inline]] void status(uint8_t bits) {
    copy_registers(*this, cpu);
    cpu.PS(bits);
    copy_registers(cpu, *this);
  }

  /// Whether the compiler can tell that `address` is on the zero page or the stack. Those hold
  /// RAM where bit 7 is set and the TIA elsewhere, so no page need be looked up.
  [[gnu::always_inline]] static bool known_low(uint16_t address) {
    return __builtin_constant_p(address < 0x200) && address < 0x200;
  }

  [[gnu::always_inline]] uint8_t peek(uint16_t address) {
    last_access_was_read = true;
    if (known_low(address)) {
      if (!TiaPort::answers(address)) [[likely]]
        return data_bus = ram[address & 0x7F];
    } else if (const uint8_t* memory = page_of(pages, address).directPeekBase) [[likely]] {
      return data_bus = memory[address & System::myPageMask];
    }
    return data_bus = read_device(system, tia, address, cycle, data_bus);
  }

  [[gnu::always_inline]] void poke(uint16_t address, uint8_t value) {
    if (TiaPort::answers(address)) {
      cpu.myLastAccessWasRead = last_access_was_read;
      cycle = tia.write(address, value, cycle);
      if (cpu.myExecutionStatus != 0) instructions_left = 1;
    } else if (known_low(address)) {
      ram[address & 0x7F] = value;
    } else {
      system.myCycles = cycle;
      system.poke(address, value);
    }
    data_bus = value;
    last_access_was_read = false;
  }

  /// Reads the next opcode, and finds the instruction's other bytes with the same look-up.
  [[gnu::always_inline]] uint8_t fetch() {
    const uint8_t* memory = page_of(pages, PC).directPeekBase;
    const unsigned offset = PC & System::myPageMask;
    if (memory != nullptr && offset + 2 <= System::myPageMask) [[likely]] {
      instruction = memory + offset;
      data_bus = instruction[0];
    } else {
      instruction = nullptr;
      data_bus = read_device(system, tia, PC, cycle, data_bus);
    }
    last_access_was_read = true;
    ++PC;
    cycle += M6502::ourInstructionProcessorCycleTable[data_bus];
    return data_bus;
  }

  /// Byte `index` of the instruction, which lies at `address`.
  [[gnu::always_inline]] uint8_t operand_byte(uint16_t address, int index = 1) {
    if (instruction != nullptr) [[likely]]
      return data_bus = instruction[index];
    return data_bus = read_device(system, tia, address, cycle, data_bus);
  }

  [[gnu::always_inline]] uint16_t operand_word() {
    const uint8_t low = operand_byte(PC);
    return low | operand_byte(PC + 1, 2) << 8;
  }

  /// Call after each instruction, with the address that it worked on.
  [[gnu::always_inline]] void skip_timer_wait(uint8_t opcode, uint16_t address) {
    if (opcode != kLda && opcode != kLdx && opcode != kLdy && opcode != kBit) return;
    constexpr uint16_t kTimer = 0x0284, kTimerMask = 0x1284;
    if ((address & kTimerMask) != kTimer) [[likely]]
      return;
    const Wait wait = timer_wait(system, opcode, address, PC, cycle, (instructions_left - 1) / 2);
    if (wait.turns == 0) return;
    // Back to the start of the loop, `wait.turns` turns after this one began.
    constexpr int kReadBytes = 3, kReadCycles = 4;
    PC -= kReadBytes;
    cycle += wait.cycles - kReadCycles;
    instructions_left -= 2 * wait.turns - 1;
  }

  M6502& cpu;
  System& system;
  TiaPort& tia;
  uint32_t instructions_left;
  const System::PageAccess* pages = system.myPageAccessTable;
  uint8_t* ram = page_of(pages, 0x80).directPokeBase;
  /// Null unless the whole instruction lies in one page of plain memory.
  const uint8_t* instruction = nullptr;
  uint32_t cycle = system.myCycles;
  uint8_t data_bus = system.myDataBusState;
  bool last_access_was_read = true;
};

}  // namespace

// Each instruction ends in a jump of its own to the next, which predicts better than one switch.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"

bool run_cpu(M6502& cpu, uint32_t instructions) {
  cpu.myExecutionStatus &= M6502::FatalErrorBit;
  if (cpu.fatalError()) return false;

  System& system = *cpu.mySystem;
  TiaPort tia(system);
  Processor processor{{}, cpu, system, tia, instructions};
  copy_registers(cpu, processor);

  std::array<const void*, 256> handlers{};
  handlers.fill(&&jammed);
#define QRUSH_OPCODE(code) handlers[code] = &&opcode_##code;
#include <ale_opcodes.inc>
#undef QRUSH_OPCODE

  auto& [A, X, Y, SP, PC, N, V, notZ, B, D, I, C] = static_cast<Registers&>(processor);
  uint16_t operandAddress = 0;
  uint8_t operand = 0;
  uint8_t opcode = 0;
  goto* handlers[processor.fetch()];

#define QRUSH_OPCODE(code) opcode_##code : opcode = (code);
#define QRUSH_END_INSTRUCTION                           \
  processor.skip_timer_wait(opcode, operandAddress);    \
  if (--processor.instructions_left == 0) goto stopped; \
  goto* handlers[processor.fetch()];
#include <ale_instructions.inc>
#undef QRUSH_OPCODE
#undef QRUSH_END_INSTRUCTION

jammed:
  cpu.myExecutionStatus |= M6502::FatalErrorBit;
stopped:
  copy_registers(processor, cpu);
  tia.catch_up();
  system.myCycles = processor.cycle;
  system.myDataBusState = processor.data_bus;
  return !cpu.fatalError();
}

#pragma GCC diagnostic pop

}  // namespace qrush::atari
