// What the processor's routines work on, and how one hands over to the next.
//
// Each routine runs an instruction or a few, and ends by calling the next routine. The compiler
// turns that into a jump, which the host predicts far better than it does a switch's one shared
// jump, and the arguments stay in the host's registers.
#pragma once

#include <array>
#include <cstdint>

#include "sim/atari2600/alu.hpp"
#include "sim/atari2600/bus.hpp"
#include "sim/atari2600/decoder.hpp"
#include "sim/atari2600/routines.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// The cycle, and how many more instructions may start, in one word so that one addition keeps both.
class Progress {
 public:
  static constexpr std::int64_t kCycleLimit = std::int64_t{1} << 46;

  Progress() = default;
  Progress(std::int64_t cycle, int allowance) : bits_(cycle << 16 | (0x8000 - allowance)) {}

  ENVBATCH_INLINE std::int64_t cycle() const { return bits_ >> 16; }
  // Below 0 once it has been overdrawn.
  ENVBATCH_INLINE int allowance() const { return 0x8000 - int(bits_ & 0xFFFF); }
  ENVBATCH_INLINE bool is_spent() const { return bits_ & 0x8000; }

  ENVBATCH_INLINE void add(std::uint64_t cycles, unsigned instructions = 0) {
    bits_ += (cycles << 16) + instructions;
  }

 private:
  std::uint64_t bits_ = 0;
};

struct Board {
  Board(const Cartridge& cartridge, const Display& display) : bus(cartridge, display) {}

  // The program counter is not kept, but follows from where `code` points.
  ENVBATCH_INLINE std::uint16_t address_of(const Decoded* code) const {
    return (reinterpret_cast<std::uintptr_t>(code) - origin) / sizeof(Decoded);
  }

  ENVBATCH_INLINE const Decoded* place_at(const Decoded* code, unsigned address) {
    origin = reinterpret_cast<std::uintptr_t>(code) - address * sizeof(Decoded);
    return code;
  }

  ENVBATCH_INLINE const Decoded* go_to(unsigned address) {
    const bool is_rom = ENVBATCH_LIKELY(is_cartridge(address));
    return place_at(is_rom ? bus.mapper.code_at(address) : &kUndecoded, address);
  }

  // All but the bus mean something only while the processor runs.
  Registers registers;
  std::uintptr_t origin = 0;
  // The last routine's arguments.
  struct {
    std::uint16_t pc = 0;
    Progress progress;
    unsigned a = 0, result = 0;
  } stopped;

  Bus bus;
};

using Handler = void (*)(Board& board, const Decoded* code, Progress progress, unsigned a,
                         unsigned result);

// By routine number.
[[gnu::visibility("hidden")]] extern const std::array<Handler, kRoutineCount> kHandlers;

[[gnu::visibility("hidden")]] void stop(Board& board, const Decoded* code, Progress progress,
                                        unsigned a, unsigned result);

ENVBATCH_INLINE void go_on(Board& board, const Decoded* code, Progress progress, unsigned a,
                           unsigned result) {
  return kHandlers[code->routine](board, code, progress, a, result);
}

// The decoder sees to it that this comes at least every kLongestRun instructions.
ENVBATCH_INLINE void go_on_if_allowed(Board& board, const Decoded* code, Progress progress,
                                      unsigned a, unsigned result) {
  if (ENVBATCH_UNLIKELY(progress.is_spent())) return stop(board, code, progress, a, result);
  return go_on(board, code, progress, a, result);
}

}  // namespace envbatch::ENVBATCH_ISA::atari
