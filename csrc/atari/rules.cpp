#include "atari/rules.hpp"

#include <algorithm>

namespace envbatch::ENVBATCH_ISA::atari {
namespace {

// Above any score that memory can spell, and low enough that no twist's sums overflow, whatever a
// snapshot held and however long a counter has run.
constexpr std::int32_t kLargest = 1 << 28;

Tally bounded(Tally tally) {
  const auto bound = [](std::int32_t& value) { value = std::clamp(value, -kLargest, kLargest); };
  bound(tally.score);
  bound(tally.reward);
  bound(tally.lives);
  std::for_each(tally.notes.begin(), tally.notes.end(), bound);
  return tally;
}

}  // namespace

void Rules::judge(const Memory& memory, Tally& tally) const {
  const Tally before = tally = bounded(tally);
  if (score) tally.score = score(memory);
  if (lives) tally.lives = lives(memory);
  if (ends) tally.ended = ends(memory) != 0;
  tally.reward = tally.score - before.score;
  if (twist) twist(memory, before, tally);
}

}  // namespace envbatch::ENVBATCH_ISA::atari
