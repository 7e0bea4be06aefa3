// Creatures come and go, so that each chunk has about as many as suit its ground and the hour.
#pragma once

#include <algorithm>
#include <vector>

#include "families/crafter/world.hpp"

namespace envbatch::crafter {

struct Habit {
  Kind kind;
  Material home;
  // A chunk with fewer cells of that material gains none.
  int least_room;
  int fewest, most;
  double chance_to_come, chance_to_go;
  // The least distances from the player at which it does either.
  int comes_from, goes_from;
};

// One of `count` cells of a chunk that have a value in a map, numbered in order of position.
inline Spot random_cell(World& world, int chunk, const std::vector<std::uint8_t>& map,
                        std::uint8_t value, int count) {
  const Spot corner = world.corner_of(chunk);
  const int bottom = std::min(corner.y + Chunk::kSide, world.height);
  int to_pass = world.draws.below(count);
  for (int x = corner.x;; ++x) {
    for (int y = corner.y; y < bottom; ++y) {
      if ((to_pass -= map[world.cell({x, y})] == value) < 0) return {x, y};
    }
  }
}

inline void balance(World& world, int chunk, const Habit& habit) {
  const Chunk& counts = world.chunks[chunk];
  const int present = counts.population[habit.kind];
  const int room = habit.home == world.rules->grass ? counts.grass : counts.path;
  const Spot player = world.player.spot();
  if (present < habit.fewest && room >= habit.least_room) {
    if (!world.draws.chance(habit.chance_to_come)) return;
    const Spot spot = random_cell(world, chunk, world.terrain, habit.home, room);
    if (!world.is_taken(spot) && player.steps_to(spot) >= habit.comes_from) {
      world.add(habit.kind, spot);
    }
  } else if (present > habit.most && world.draws.chance(habit.chance_to_go)) {
    // The package picks from a set here, whose order differs from one process to the next.
    const Spot spot = random_cell(world, chunk, world.semantic, world.mark_of(habit.kind), present);
    if (player.steps_to(spot) >= habit.goes_from) world.remove(*world.creature_at(spot));
  }
}

inline void balance_population(World& world, double daylight) {
  const Rules& rules = *world.rules;
  const int zombies = static_cast<int>(3.5 - 3 * daylight), cows = static_cast<int>(1.5 + daylight);
  const Habit habits[] = {{kZombie, rules.grass, 50, zombies, zombies, 0.3, 0.4, 6, 0},
                          {kSkeleton, rules.path, 6, 1, 2, 0.1, 0.1, 7, 7},
                          {kCow, rules.grass, 30, 1, cows, 0.01, 0.1, 5, 5}};
  for (const int chunk : world.known_chunks) {
    for (const Habit& habit : habits) balance(world, chunk, habit);
  }
}

}  // namespace envbatch::crafter
