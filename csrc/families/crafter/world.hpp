// One env's state, and the edits that keep its parts in agreement.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "families/crafter/draws.hpp"
#include "families/crafter/rules.hpp"

namespace envbatch::crafter {

struct Spot {
  int x, y;

  Spot operator+(Spot other) const { return {x + other.x, y + other.y}; }
  Spot operator-(Spot other) const { return {x - other.x, y - other.y}; }
  bool operator==(Spot other) const { return x == other.x && y == other.y; }
  int steps_to(Spot other) const { return std::abs(x - other.x) + std::abs(y - other.y); }
};

inline constexpr Spot kDirections[] = {{-1, 0}, {1, 0}, {0, -1}, {0, 1}};
inline constexpr std::uint8_t kDown = 3;

// In the order of the semantic map, where they follow the materials.
enum Kind : std::uint8_t { kPlayer, kCow, kZombie, kSkeleton, kArrow, kPlant, kGone };

// Anything but the player that stands on a cell. Snapshots store it as one little-endian number.
struct Creature {
  Spot spot() const { return {x, y}; }
  bool is_ripe() const { return count > 300; }
  void hurt(int damage) { health = static_cast<std::uint8_t>(std::max(0, health - damage)); }

  Kind kind;
  std::uint8_t x, y, health;
  // Steps until a zombie or a skeleton can attack, an arrow's direction, or a plant's age.
  std::uint32_t count;
};
static_assert(sizeof(Creature) == sizeof(std::uint64_t));

struct Player {
  Spot spot() const { return {position[0], position[1]}; }

  std::array<std::int32_t, 2> position{};
  std::uint8_t facing = kDown, is_asleep = 0;
  double hunger = 0, thirst = 0, fatigue = 0, recovery = 0;
  // As the player's last turn ended, and as the last step did.
  std::int32_t health_felt = 0, health_paid = 0;
  std::array<std::int32_t, Rules::kMostItems> inventory{};
  std::uint64_t achievements_paid = 0;
  std::array<std::uint32_t, Rules::kMostAchievements> achievements{};
};

// A square of the world, which keeps its own population in balance once something has been in it.
struct Chunk {
  static constexpr int kSide = 12;

  bool is_known = false;
  std::uint8_t grass = 0, path = 0;
  std::array<std::uint8_t, kGone> population{};
};

struct World {
  static constexpr int kLongestSide = 256;

  World(const Rules& of, int across, int down)
      : rules(&of), width(across), height(down), terrain(across * down, of.grass) {
    constexpr std::size_t kCellsACreature = 16;  // so that the list hardly ever has to grow
    creatures.reserve(terrain.size() / kCellsACreature);
    chunks.resize(chunk_at({width - 1, height - 1}) + 1);
    known_chunks.reserve(chunks.size());
    derive();
  }

  bool contains(Spot spot) const {
    return spot.x >= 0 && spot.x < width && spot.y >= 0 && spot.y < height;
  }
  std::size_t cell(Spot spot) const { return static_cast<std::size_t>(spot.x) * height + spot.y; }
  Material material_at(Spot spot) const { return contains(spot) ? terrain[cell(spot)] : 0; }
  std::uint8_t seen_at(Spot spot) const { return contains(spot) ? semantic[cell(spot)] : 0; }
  std::uint8_t mark_of(Kind kind) const {
    return static_cast<std::uint8_t>(rules->materials + kind);
  }
  bool is_taken(Spot spot) const { return seen_at(spot) >= mark_of(kPlayer); }
  bool is_free(Spot spot, Materials allowed) const { return allowed.has(seen_at(spot)); }

  Creature* creature_at(Spot spot) {
    if (seen_at(spot) <= mark_of(kPlayer)) return nullptr;
    return &*std::find_if(creatures.begin(), creatures.end(), [&](const Creature& each) {
      return each.spot() == spot && each.kind != kGone;
    });
  }

  int chunks_down() const { return (height + Chunk::kSide - 1) / Chunk::kSide; }
  std::size_t chunk_at(Spot spot) const {
    return static_cast<std::size_t>(spot.x / Chunk::kSide) * chunks_down() + spot.y / Chunk::kSide;
  }
  Spot corner_of(int chunk) const {
    return {chunk / chunks_down() * Chunk::kSide, chunk % chunks_down() * Chunk::kSide};
  }

  // Only for a cell on which nothing stands.
  void set_material(Spot spot, Material material) {
    const Material old = terrain[cell(spot)];
    Chunk& chunk = chunks[chunk_at(spot)];
    chunk.grass += (material == rules->grass) - (old == rules->grass);
    chunk.path += (material == rules->path) - (old == rules->path);
    terrain[cell(spot)] = semantic[cell(spot)] = material;
  }

  void enter(Spot spot, Kind kind) {
    semantic[cell(spot)] = mark_of(kind);
    const std::size_t index = chunk_at(spot);
    ++chunks[index].population[kind];
    if (!std::exchange(chunks[index].is_known, true)) {
      known_chunks.push_back(static_cast<std::uint16_t>(index));
    }
  }

  void leave(Spot spot, Kind kind) {
    semantic[cell(spot)] = terrain[cell(spot)];
    --chunks[chunk_at(spot)].population[kind];
  }

  // It may move the other creatures in memory.
  void add(Kind kind, Spot spot, std::uint32_t count = 0) {
    constexpr std::uint8_t kHealth[kGone] = {0, 3, 5, 3, 0, 1};
    creatures.push_back({kind, static_cast<std::uint8_t>(spot.x), static_cast<std::uint8_t>(spot.y),
                         kHealth[kind], count});
    enter(spot, kind);
  }

  // It keeps its place in the list until `sweep`.
  void remove(Creature& creature) {
    leave(creature.spot(), std::exchange(creature.kind, kGone));
    has_gaps = true;
  }

  void sweep() {
    if (!std::exchange(has_gaps, false)) return;
    const auto is_gone = [](const Creature& each) { return each.kind == kGone; };
    creatures.erase(std::remove_if(creatures.begin(), creatures.end(), is_gone), creatures.end());
  }

  void hurt_player(int damage) {
    std::int32_t& health = player.inventory[rules->health];
    health = std::max(0, health - damage);
  }

  // A batch's worlds do not fit in the cache together, so each is asked for a turn ahead.
  void prefetch() const {
    const auto fetch = [](const void* first, std::size_t bytes) {
      for (std::size_t at = 0; at < bytes; at += 64) {
        __builtin_prefetch(static_cast<const char*>(first) + at);
      }
    };
    constexpr int kNear = 5;
    fetch(creatures.data(), creatures.size() * sizeof(Creature));
    fetch(chunks.data(), chunks.size() * sizeof(Chunk));
    draws.prefetch();
    const Spot spot = player.spot();
    for (int x = std::max(0, spot.x - kNear); x < std::min(width, spot.x + kNear); ++x) {
      __builtin_prefetch(&terrain[cell({x, spot.y})]);
      __builtin_prefetch(&semantic[cell({x, spot.y})]);
    }
  }

  // Works out the semantic map and the chunks from the fields.
  void derive() {
    semantic = terrain;
    std::fill(chunks.begin(), chunks.end(), Chunk{});
    for (const std::uint16_t index : known_chunks) chunks[index].is_known = true;
    const Material grass = rules->grass, path = rules->path;
    for (int left = 0; left < width; left += Chunk::kSide) {
      std::array<std::uint8_t, kLongestSide> grass_in_row{}, path_in_row{};
      for (int x = left; x < std::min(left + Chunk::kSide, width); ++x) {
        const Material* const column = &terrain[cell({x, 0})];
        for (int y = 0; y < height; ++y) {
          grass_in_row[y] += column[y] == grass, path_in_row[y] += column[y] == path;
        }
      }
      for (int y = 0; y < height; ++y) {
        Chunk& chunk = chunks[chunk_at({left, y})];
        chunk.grass += grass_in_row[y], chunk.path += path_in_row[y];
      }
    }
    enter(player.spot(), kPlayer);
    for (const Creature& creature : creatures) enter(creature.spot(), creature.kind);
  }

  const Rules* rules;
  int width, height;

  // Python's hash of the env's seed, which is all that the worlds depend on.
  std::int64_t seed = 0;
  std::int64_t episode = 0, steps = 0;
  double reward = 0;
  std::vector<Material> terrain;  // column by column
  // Both are in order of arrival, which is the order of their turns.
  std::vector<Creature> creatures;
  std::vector<std::uint16_t> known_chunks;

  // These follow from the rest.
  std::vector<std::uint8_t> semantic;
  std::vector<Chunk> chunks;
  bool has_gaps = false;

  Player player;
  Draws draws;
};

}  // namespace envbatch::crafter
