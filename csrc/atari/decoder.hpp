// Decodes a ROM once for all consoles, and picks for each instruction the quickest routine that can
// run it.
#pragma once

#include <array>
#include <cstdint>

#include "atari/instructions.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// What is known about an instruction's operand before it runs.
enum Target : std::uint8_t {
  kAnywhere,
  kRam,     // the operand is an index into RAM
  kNearby,  // a branch within decoded code; the operand is its extra cycles and its signed offset
  kWsync,
  // One for each WriteKind. The operand is the register's visible bits and its address.
  kTiaValue,
  kTiaStrobe,
  kTiaGraphics0,
  kTiaGraphics1,
  kTiaClearMotion,
};

struct Routine {
  std::uint8_t opcode = 0;
  Target target = kAnywhere;
};

// Routine 0 stands for code that has to be fetched through the bus. The next 256 run each opcode in
// full generality.
inline constexpr std::uint16_t kFetchRoutine = 0;
constexpr std::uint16_t general_routine(std::uint8_t opcode) { return 1 + opcode; }

struct Routines {
  std::array<Routine, 512> all{};
  std::size_t size = 1;

  constexpr void add(int opcode, int target) {
    all[size++] = {std::uint8_t(opcode), Target(target)};
  }
};

inline constexpr Routines kRoutines = [] {
  Routines routines;
  for (int opcode = 0; opcode < 256; ++opcode) routines.add(opcode, kAnywhere);
  for (int opcode = 0; opcode < 256; ++opcode) {
    const auto [operation, mode] = kInstructions[opcode];
    const bool is_documented = opcode % 4 != 3 && operation != NOP;
    if (mode == kRel) routines.add(opcode, kNearby);
    if (mode != kZp || !is_documented) continue;
    routines.add(opcode, kRam);
    if (!writes(operation)) continue;
    for (int target = kWsync; target <= kTiaClearMotion; ++target) routines.add(opcode, target);
  }
  return routines;
}();

struct Decoded {
  std::uint16_t routine = kFetchRoutine;
  std::uint16_t operand = 0;
};

// Fills `code` from `begin` to `end` with the instructions at those places in `rom`. One that would
// run on beyond `end` is left to be fetched.
void decode(const std::uint8_t* rom, unsigned begin, unsigned end, Decoded* code);

}  // namespace envbatch::ENVBATCH_ISA::atari
