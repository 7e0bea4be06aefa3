// Makes the code of each routine that routines.hpp lists.
#include <algorithm>
#include <utility>

#include "sim/atari2600/board.hpp"
#include "sim/atari2600/general_step.hpp"
#include "sim/atari2600/quick_step.hpp"

namespace envbatch::ENVBATCH_ISA::atari {
namespace {

template <std::uint8_t Opcode>
[[gnu::noinline]] void run_general(Board& board, const Decoded* code, Progress progress, unsigned a,
                                   unsigned result) {
  GeneralStep step{board.bus, board.address_of(code), progress, {board.registers, a, result}};
  step.run<Opcode>(*code);
  // Even without a jump, the bank may have changed.
  code = board.go_to(step.pc);
  if (ENVBATCH_UNLIKELY(board.bus.tia.is_between_frames())) {
    return stop(board, code, step.progress, step.alu.a, step.alu.result);
  }
  return go_on_if_allowed(board, code, step.progress, step.alu.a, step.alu.result);
}

template <std::size_t Number, std::size_t Index>
ENVBATCH_INLINE void run_steps(Board& board, const Decoded* code, Progress progress, unsigned a,
                               unsigned result) {
  constexpr Routine kRoutine = kQuickRoutines.all[Number];
  if constexpr (Index == kRoutine.size) {
    return go_on(board, code, progress, a, result);
  } else {
    constexpr Step kStep = kRoutine.steps[Index];
    QuickStep step{board, code, progress, {board.registers, a, result}};
    switch (step.run<kStep.opcode, kStep.target>()) {
      case Outcome::kRefused: return run_general<kStep.opcode>(board, code, progress, a, result);
      case Outcome::kJumped:
        return go_on_if_allowed(board, step.code, step.progress, step.alu.a, step.alu.result);
      case Outcome::kRanOn:
        return run_steps<Number, Index + 1>(board, step.code, step.progress, step.alu.a,
                                            step.alu.result);
    }
  }
}

template <std::size_t Number>
void run_quick(Board& board, const Decoded* code, Progress progress, unsigned a, unsigned result) {
  return run_steps<Number, 0>(board, code, progress, a, result);
}

// Passes over the rounds that are sure to go round again. The next one redoes all that they did.
void run_timer_loop(Board& board, const Decoded* code, Progress progress, unsigned a,
                    unsigned result) {
  const TimerLoop& loop = board.bus.mapper.timer_loop(code->word());
  const std::int64_t cycle = progress.cycle() + loop.cycles_to_read;
  const int steady = board.bus.riot.cycles_within(loop.read.word(), loop.low, loop.high, cycle);
  const int rounds = std::min(steady / loop.cycles, (progress.allowance() - 1) / loop.instructions);
  if (rounds > 0) progress.add(rounds * loop.cycles, rounds * loop.instructions);
  return go_on(board, board.place_at(&loop.read, board.address_of(code)), progress, a, result);
}

template <std::size_t... Opcode, std::size_t... Number>
constexpr std::array<Handler, kRoutineCount> list_handlers(std::index_sequence<Opcode...>,
                                                           std::index_sequence<Number...>) {
  return {stop, run_general<Opcode>..., run_timer_loop, run_quick<Number>...};
}

}  // namespace

[[gnu::noinline]] void stop(Board& board, const Decoded* code, Progress progress, unsigned a,
                            unsigned result) {
  board.stopped = {board.address_of(code), progress, a, result};
}

constexpr std::array<Handler, kRoutineCount> kHandlers =
    list_handlers(std::make_index_sequence<256>(), std::make_index_sequence<kQuickRoutines.size>());

}  // namespace envbatch::ENVBATCH_ISA::atari
