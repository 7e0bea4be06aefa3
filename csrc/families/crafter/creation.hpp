// A new world.
#pragma once

#include <cstdint>
#include <vector>

#include "families/crafter/survey.hpp"
#include "families/crafter/world.hpp"

namespace envbatch::crafter {

// Python hashes a whole number to its remainder by this.
inline constexpr std::uint64_t kHashModulus = (std::uint64_t{1} << 61) - 1;

// `hash((seed, episode)) % (2**31 - 1)`. CPython mixes a tuple's items by rounds of xxHash.
inline std::uint32_t seed_of_world(std::int64_t seed, std::int64_t episode) {
  constexpr std::uint64_t kFirst = 11400714785074694791U, kSecond = 14029467366897019727U;
  constexpr std::uint64_t kFifth = 2870177450012600261U;
  constexpr std::int64_t kSeeds = 0x7FFFFFFF;
  std::uint64_t mixed = kFifth;
  for (const std::int64_t item : {seed, episode}) {
    mixed += static_cast<std::uint64_t>(item) * kSecond;
    mixed = (mixed << 31 | mixed >> 33) * kFirst;
  }
  const auto hash = static_cast<std::int64_t>(mixed + (2 ^ kFifth ^ 3527539));
  return static_cast<std::uint32_t>(((hash == -1 ? 1546275796 : hash) % kSeeds + kSeeds) % kSeeds);
}

inline void lay_materials(World& world, const std::vector<std::uint8_t>& grounds) {
  const Rules& rules = *world.rules;
  const Material plain[] = {rules.grass, rules.sand,  rules.water, rules.path,
                            rules.path,  rules.stone, rules.lava};
  const auto material_on = [&](std::uint8_t ground) {
    if (ground <= kGroundBits) return plain[ground];
    if (ground & kMayHaveTree) return world.draws.uniform() > 0.8 ? rules.tree : rules.grass;
    if (ground & kMayHaveCoal && world.draws.uniform() > 0.85) return rules.coal;
    if (ground & kMayHaveIron && world.draws.uniform() > 0.75) return rules.iron;
    if (ground & kMayHaveDiamond && world.draws.uniform() > 0.994) return rules.diamond;
    return plain[ground & kGroundBits];
  };
  std::transform(grounds.begin(), grounds.end(), world.terrain.begin(), material_on);
}

inline void scatter_creatures(World& world, const std::vector<std::uint8_t>& grounds) {
  const Materials walkable = world.rules->walkable;
  const Material grass = world.rules->grass;
  const Spot start = world.player.spot();
  std::size_t cell = 0;
  for (int x = 0; x < world.width; ++x) {
    for (int y = 0; y < world.height; ++y, ++cell) {
      const Material material = world.terrain[cell];
      if (!walkable.has(material)) continue;
      const int squared = (x - start.x) * (x - start.x) + (y - start.y) * (y - start.y);
      if (squared > 3 * 3 && material == grass && world.draws.uniform() > 0.985) {
        world.add(kCow, {x, y});
      } else if (squared > 10 * 10 && world.draws.uniform() > 0.993) {
        world.add(kZombie, {x, y});
      } else if (grounds[cell] == kTunnel && world.draws.uniform() > 0.95) {
        world.add(kSkeleton, {x, y});
      }
    }
  }
}

inline void create(World& world, const Survey& survey, float margin) {
  const Rules& rules = *world.rules;
  world.steps = 0, world.reward = 0;
  world.draws.seed(seed_of_world(world.seed, ++world.episode));

  Player& player = world.player = {};
  player.position = {world.width / 2, world.height / 2};
  for (std::size_t item = 0; item < rules.items.size(); ++item) {
    player.inventory[item] = rules.items[item].at_first;
  }
  player.health_felt = player.health_paid = player.inventory[rules.health];

  thread_local std::vector<std::uint8_t> grounds;
  grounds.resize(world.terrain.size());
  survey.map(static_cast<std::uint32_t>(world.draws.below(0x7FFFFFFF)), margin, grounds.data());
  lay_materials(world, grounds);
  world.creatures.clear(), world.known_chunks.clear();
  world.derive();
  scatter_creatures(world, grounds);
}

}  // namespace envbatch::crafter
