// All that one env remembers.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/field.hpp"
#include "core/random.hpp"
#include "families/minigrid/cells.hpp"

namespace envbatch::minigrid {

struct Point {
  int x, y;

  Point operator+(Point other) const { return {x + other.x, y + other.y}; }
  Point operator-(Point other) const { return {x - other.x, y - other.y}; }
  Point operator*(int times) const { return {x * times, y * times}; }
  bool operator==(Point other) const { return x == other.x && y == other.y; }
};

enum Direction { kEast, kSouth, kWest, kNorth };
inline constexpr Point kAhead[4] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};

inline constexpr int kLongestSide = 255, kLargestSetting = 4096;

struct World {
  // Spare cells before and after the grid, so that any row of a view can be read as one word.
  static constexpr int kMargin = 8;

  std::int32_t x = 1, y = 1, direction = kEast;
  std::int32_t width = 3, height = 3;
  // Its place in a list that Python has.
  std::int32_t mission = 0;
  std::int64_t step_count = 0, max_steps = 1;
  // Row by row.
  std::vector<Cell> cells = std::vector<Cell>(9 + 2 * kMargin, kEmpty);
  Cell carrying = kEmpty;
  std::uint8_t sees_through_walls = false;

  // What the episode's rule is about: a kind of thing, two places, and squares whose things move.
  Cell wanted = kEmpty;
  Tag carrying_tag = 0;
  std::array<std::int32_t, 4> places{};
  std::vector<std::int32_t> obstacles;
  std::vector<Tag> tags = std::vector<Tag>(9);

  // For the next layout: its width and height, and then the level's own; see levels.py.
  std::array<std::int32_t, 12> settings{3, 3};
  // The generator as it was before this layout, from which Python can draw the same one again.
  std::uint8_t has_start = false;
  Pcg64 start;
  // The text of a mission that is none of the level's.
  std::vector<std::uint8_t> own_mission;

  Point agent() const { return {x, y}; }
  Point front() const { return agent() + kAhead[direction]; }
  Point place(int which) const { return {places[2 * which], places[2 * which + 1]}; }
  void move_to(Point point) { x = point.x, y = point.y; }

  bool has(Point point) const {
    return (static_cast<unsigned>(point.x) < static_cast<unsigned>(width)) &
           (static_cast<unsigned>(point.y) < static_cast<unsigned>(height));
  }
  int square(Point point) const { return point.y * width + point.x; }
  Cell& at(Point point) { return cells[kMargin + square(point)]; }
  Cell at(Point point) const { return cells[kMargin + square(point)]; }

  void list(FieldList fields);
  // Why it could not be stepped safely, or null.
  const char* fault() const;
};

}  // namespace envbatch::minigrid
