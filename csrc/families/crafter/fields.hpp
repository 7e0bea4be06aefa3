// A world as snapshots and Python see it.
#pragma once

#include <algorithm>
#include <bitset>
#include <vector>

#include "families/crafter/world.hpp"

namespace envbatch::crafter {

// Takes the first of an array of worlds.
[[gnu::cold]] inline std::vector<Field> fields_of(World& world) {
  std::vector<Field> fields;
  FieldList list(fields, sizeof world);
  list.add("seed", world.seed);
  list.add("episode", world.episode);
  list.add("steps", world.steps);
  list.add("reward", world.reward);
  list.add("terrain", world.terrain);
  list.add("known_chunks", world.known_chunks);
  fields.push_back({column<std::uint64_t>("creatures"),
                    reinterpret_cast<std::byte*>(&world.creatures), sizeof world,
                    &ListOf<Creature>::kAccess});
  world.draws.list(list);

  Player& player = world.player;
  list.add("position", player.position);
  list.add("facing", player.facing);
  list.add("is_asleep", player.is_asleep);
  list.add("hunger", player.hunger);
  list.add("thirst", player.thirst);
  list.add("fatigue", player.fatigue);
  list.add("recovery", player.recovery);
  list.add("health_felt", player.health_felt);
  list.add("health_paid", player.health_paid);
  list.add("inventory", player.inventory);
  list.add("achievements", player.achievements);
  list.add("achievements_paid", player.achievements_paid);
  return fields;
}

[[gnu::cold]] inline const char* fault_in(const World& world) {
  constexpr std::int64_t kMostCounted = std::int64_t{1} << 60;
  if (std::min(world.steps, world.episode) < 0 ||
      std::max(world.steps, world.episode) > kMostCounted) {
    return "its count of steps or episodes is out of range";
  }
  if (world.terrain.size() != world.semantic.size()) return "its terrain is of another size";
  for (const Material material : world.terrain) {
    if (material == 0 || material >= world.rules->materials) return "a material is unknown";
  }

  const Player& player = world.player;
  if (!world.contains(player.spot())) return "the player is outside the world";
  if (player.facing > kDown) return "the player faces no direction";
  const auto is_unfit = [](std::int32_t held) { return held < 0 || held > Rules::kMostOfAnItem; };
  if (std::any_of(player.inventory.begin(), player.inventory.end(), is_unfit) ||
      is_unfit(player.health_paid)) {
    return "an amount in the inventory is out of range";
  }

  std::bitset<World::kLongestSide * World::kLongestSide> taken;
  taken.set(world.cell(player.spot()));
  for (const Creature& creature : world.creatures) {
    if (creature.kind == kPlayer || creature.kind >= kGone) return "a creature is of no kind";
    if (creature.kind == kArrow && creature.count > kDown) return "an arrow has no direction";
    if (!world.contains(creature.spot())) return "a creature is outside the world";
    if (taken[world.cell(creature.spot())]) return "two creatures are on one cell";
    taken.set(world.cell(creature.spot()));
  }
  taken.reset();
  for (const std::uint16_t chunk : world.known_chunks) {
    if (chunk >= world.chunks.size() || taken[chunk]) return "its list of chunks is wrong";
    taken.set(chunk);
  }
  return nullptr;
}

}  // namespace envbatch::crafter
