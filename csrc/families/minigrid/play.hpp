// An episode's beginning and its steps. Both throw Impossible where MiniGrid would fail.
#pragma once

#include "families/minigrid/level.hpp"

namespace envbatch::minigrid {

enum Action { kTurnLeft, kTurnRight, kForward, kPickUp, kDrop, kToggle, kDone };

// What a step means for the episode.
enum Verdict { kPlaysOn, kWins, kLoses, kCrashes };

// If it throws, the world is still safe to look at and to step.
void begin_episode(const Level& level, World& world, Pcg64& generator);
Verdict take_step(Rule rule, World& world, int action, Pcg64& generator);

inline double reward_for(Verdict verdict, const World& world) {
  if (verdict != kWins) return verdict == kCrashes ? -1 : 0;
  return 1 - 0.9 * (static_cast<double>(world.step_count) / static_cast<double>(world.max_steps));
}

inline bool is_out_of_time(const World& world) { return world.step_count >= world.max_steps; }

}  // namespace envbatch::minigrid
