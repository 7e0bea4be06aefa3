// Runs of one env's steps: n-step transitions, sequences, episodes and their returns.
#pragma once

#include <cstdint>
#include <vector>

#include "replay/chains.hpp"

namespace envbatch::replay {

// Python has the same numbers for these two.
enum class Boundary { kShortens, kCrossed, kRefused };
enum class Readiness : std::uint8_t { kNever, kLater, kReady };

struct Window {
  std::int64_t length;
  // What an episode's end does to it.
  Boundary boundary;
};

// Calls `visit` with each step of the window that starts at `step`, as far as it goes.
template <class Visit>
Readiness walk(const Chains& chains, RowNumber step, Window window, const Visit& visit) {
  for (std::int64_t taken = 1; chains.holds(step); ++taken) {
    visit(step);
    if (taken >= window.length) return Readiness::kReady;
    if (window.boundary != Boundary::kCrossed && chains.ends_episode(step)) {
      return window.boundary == Boundary::kShortens ? Readiness::kReady : Readiness::kNever;
    }
    step = chains.next_step(step);
    if (step == kNoRow) return Readiness::kLater;
  }
  return Readiness::kNever;
}

// The starts of up to `count` windows that follow on from `served`, which has the last step that
// each env has given, or kNoRow. The oldest come first.
std::vector<RowNumber> take_fresh(const Chains& chains, Window window, std::size_t count,
                                  const RowNumber* tails, RowNumber* served, std::size_t envs);

// The first held step of each episode.
std::vector<RowNumber> episode_starts(const Chains& chains);

// The discounted sum of the rewards from each step to the end of its episode. It is worked out
// when it is first wanted, and again only for another gamma.
class Returns {
 public:
  void update(const Chains& chains, const double* rewards, double gamma);
  // After an update.
  bool knows(const Chains& chains, RowNumber step) const { return is_known_[chains.slot(step)]; }
  float of(const Chains& chains, RowNumber step) const { return values_[chains.slot(step)]; }

 private:
  std::vector<float> values_;
  std::vector<bool> is_known_;
  double gamma_ = -1;
  RowNumber updated_to_ = 0;
};

}  // namespace envbatch::replay
