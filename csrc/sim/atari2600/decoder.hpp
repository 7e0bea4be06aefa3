// Decodes a ROM once for all consoles, and picks for each instruction the quickest routine that can
// run it.
#pragma once

#include <cstdint>
#include <vector>

namespace envbatch::ENVBATCH_ISA::atari {

// Decoded code never runs more instructions than this without looking at its allowance.
inline constexpr int kLongestRun = 128;

struct Decoded {
  std::uint16_t routine = 0;
  std::uint16_t operand = 0;

  unsigned word() const { return operand; }
  unsigned byte() const { return operand & 0xFF; }
  // What a branch costs if it is taken.
  unsigned extra_cycles() const { return operand >> 8; }
};

// Stands for code that has to be fetched through the bus.
inline constexpr Decoded kUndecoded;

// A loop that does nothing but read the timer, as long as it reads from `low` to `high`.
struct TimerLoop {
  Decoded read;
  int cycles_to_read;
  int low, high;
  int cycles, instructions;  // in one round
};

struct Program {
  std::vector<Decoded> code;           // the instruction that starts at each byte of the banks
  std::vector<TimerLoop> timer_loops;  // by the operand of their first instruction
};

// Places in the ROM that are plain, and in one piece wherever they are mapped.
struct Stretch {
  unsigned begin, end;
  bool is_whole_bank;  // whether all the cartridge's plain addresses lead here while it runs
};

// An instruction that would run on or branch beyond the stretch is left undecoded.
void decode(const std::uint8_t* rom, Stretch stretch, Program& program);

}  // namespace envbatch::ENVBATCH_ISA::atari
