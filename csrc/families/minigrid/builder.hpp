// The tools with which levels are laid out. Every draw is one that MiniGrid makes, in its order.
#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <stdexcept>
#include <utility>

#include "families/minigrid/world.hpp"

namespace envbatch::minigrid {

// Where MiniGrid itself would raise an error, or never return.
struct Impossible : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void insist(bool condition, const char* otherwise) {
  if (!condition) throw Impossible(otherwise);
}

struct Area {
  Point corner, size;

  Point end() const { return corner + size; }
};

// A list that never allocates.
template <class T, int Most> class Few {
 public:
  void add(const T& value) {
    insist(size_ < Most, "the level has too many parts");
    values_[size_++] = value;
  }
  T take(int index) {
    const T value = values_[index];
    std::move(begin() + index + 1, end(), begin() + index);
    --size_;
    return value;
  }
  void clear() { size_ = 0; }
  bool has(const T& value) { return std::find(begin(), end(), value) != end(); }
  int size() const { return size_; }
  T& operator[](int index) { return values_[index]; }
  T* begin() { return values_; }
  T* end() { return values_ + size_; }

 private:
  T values_[Most];
  int size_ = 0;
};

class Builder {
 public:
  static constexpr int kForEver = std::numeric_limits<int>::max();

  Builder(World& world, Pcg64& generator) : world(world), generator_(generator) {}

  World& world;

  // The level's own settings, one after another.
  int setting() { return world.settings[next_setting_++]; }
  Point point_setting() { return {setting(), setting()}; }
  Cell cell_setting() {
    const int cell = setting();
    insist(is_cell(cell), "the obstacle is unknown");
    return static_cast<Cell>(cell);
  }

  // From `low` up to but not including `high`.
  int between(int low, int high) {
    insist(low < high, "the grid is too small for the level");
    insist(--draws_left_ > 0, "no layout was found that has room for everything");
    return high - low == 1 ? low : low + static_cast<int>(generator_.below(high - low));
  }
  int below(int count) { return between(0, count); }
  int colour() { return below(kColours); }
  Point point_between(Point low, Point high) {
    return {between(low.x, high.x), between(low.y, high.y)};
  }

  std::array<int, kColours> colours_in_any_order() {
    std::array<int, kColours> colours{kBlue, kGreen, kGrey, kPurple, kRed, kYellow};
    for (auto next = colours.begin(); next != colours.end(); ++next) {
      const auto drawn = next + below(static_cast<int>(colours.end() - next));
      std::rotate(next, drawn, drawn + 1);
    }
    return colours;
  }

  // `Generator.shuffle`, which draws in another way than `integers`.
  template <class List> void shuffle(List& list) {
    for (int last = list.size() - 1; last > 0; --last) {
      const std::uint32_t mask = ~0u >> __builtin_clz(last);
      int other = last + 1;
      while (other > last) other = static_cast<int>(generator_.next32() & mask);
      std::swap(list[last], list[other]);
    }
  }

  Area everywhere() const { return {{0, 0}, {world.width, world.height}}; }
  Point far_corner() const { return {world.width - 2, world.height - 2}; }

  Cell get(Point point) const { return world.at(checked(point)); }

  void put(Point point, Cell cell, Tag tag = 0) {
    world.at(checked(point)) = cell;
    if (!is_among(cell, kPortable)) return;
    world.tags[world.square(point)] = tag | Tag(world.square(point) + 1) << kOriginShift;
  }

  void line(Point from, int direction, int length, Cell cell = kGreyWall) {
    for (int done = 0; done < length; ++done) put(from + kAhead[direction] * done, cell);
  }

  void walls_around(Area area) {
    line(area.corner, kEast, area.size.x);
    line(area.corner, kSouth, area.size.y);
    line(area.end() - Point{1, 1}, kWest, area.size.x);
    line(area.end() - Point{1, 1}, kNorth, area.size.y);
  }

  // An empty square that the agent is not on.
  template <class Fits> std::optional<Point> try_free(Area area, int tries, const Fits& fits) {
    const Point low{std::max(area.corner.x, 0), std::max(area.corner.y, 0)};
    const Point high{std::min(low.x + area.size.x, world.width),
                     std::min(low.y + area.size.y, world.height)};
    for (; tries > 0; --tries) {
      const Point point = point_between(low, high);
      if (world.at(point) == kEmpty && !(point == world.agent()) && fits(point)) return point;
    }
    return {};
  }
  template <class Fits> Point free(Area area, int tries, const Fits& fits) {
    const std::optional<Point> found = try_free(area, tries, fits);
    if (!found) throw Impossible("no free square was found");
    return *found;
  }
  Point free(Area area, int tries = kForEver) { return free(area, tries, anywhere); }
  static bool anywhere(Point) { return true; }

  void drop_agent(Area area, int tries = kForEver) {
    world.move_to({-1, -1});
    world.move_to(free(area, tries));
    world.direction = below(4);
  }

  void stand_agent(Point point, int direction) {
    insist(direction >= 0 && direction < 4, "the agent's direction is not from 0 to 3");
    world.move_to(checked(point));
    world.direction = direction;
  }

  void aim_at(Point first, Point second = {0, 0}) {
    world.places = {checked(first).x, first.y, checked(second).x, second.y};
  }

 private:
  Point checked(Point point) const {
    insist(world.has(point), "a part of the level lies outside the grid");
    return point;
  }

  Pcg64& generator_;
  int next_setting_ = 2;
  // MiniGrid would have spent half a minute on this many.
  int draws_left_ = 1 << 23;
};

}  // namespace envbatch::minigrid
