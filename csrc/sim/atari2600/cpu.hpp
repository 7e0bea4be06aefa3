// The 6507 processor.
#pragma once

#include <cstdint>

#include "core/field.hpp"
#include "sim/atari2600/board.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

struct Cpu {
  std::int64_t cycle = 0;
  std::uint16_t pc = 0;
  std::uint8_t a = 0, x = 0, y = 0, sp = 0xFF, status = 0;

  void reset(Bus& bus);
  // Stops early after an instruction that ends the frame.
  void run(Board& board, int instructions);

  void list(FieldList fields);
  const char* fault() const;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
