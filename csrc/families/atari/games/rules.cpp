#include "families/atari/games/rules.hpp"

#include <algorithm>

namespace envbatch::ENVBATCH_ISA::atari {
namespace {

// Above any score that memory can spell, and low enough that no special rule's sums overflow,
// whatever a snapshot held and however long a counter has run.
constexpr std::int32_t kLargest = 1 << 28;

GameStatus bounded(GameStatus status) {
  const auto bound = [](std::int32_t& value) { value = std::clamp(value, -kLargest, kLargest); };
  bound(status.score);
  bound(status.reward);
  bound(status.lives);
  std::for_each(status.notes.begin(), status.notes.end(), bound);
  return status;
}

}  // namespace

void Rules::update(const Memory& memory, GameStatus& status) const {
  const GameStatus before = status = bounded(status);
  if (score) status.score = score(memory);
  if (lives) status.lives = lives(memory);
  if (ends) status.ended = ends(memory) != 0;
  status.reward = status.score - before.score;
  if (special_rule) special_rule(memory, before, status);
}

}  // namespace envbatch::ENVBATCH_ISA::atari
