// Levels that are one room.
#include <cstdlib>

#include "families/minigrid/level.hpp"

namespace envbatch::minigrid {
namespace {

// Takes three settings: a square, or -1 twice for any, and a direction.
void start_agent(Builder& build) {
  const Point start = build.point_setting();
  const int direction = build.setting();
  start.x < 0 ? build.drop_agent(build.everywhere()) : build.stand_agent(start, direction);
}

void room_with_goal(Builder& build) {
  build.walls_around(build.everywhere());
  build.put(build.far_corner(), kGreenGoal);
}

struct Thing {
  int kind, colour;
  Point place;

  Cell cell() const { return painted(kPortables[kind], colour); }
  int words(int kinds) const { return colour * kinds + kind; }
  bool operator==(const Thing& other) const { return cell() == other.cell(); }
};

constexpr int kDifferentThings = 3 * kColours;
using DifferentThings = Few<Thing, kDifferentThings>;

// Takes their number as a setting. With `spacing` 2, none touches another, even at a corner.
DifferentThings room_with_different_things(Builder& build, int spacing) {
  build.walls_around(build.everywhere());
  DifferentThings things;
  const auto is_apart = [&](Point point) {
    return std::all_of(things.begin(), things.end(), [&](const Thing& other) {
      const Point gap = point - other.place;
      return std::max(std::abs(gap.x), std::abs(gap.y)) >= spacing;
    });
  };
  for (const int count = build.setting(); things.size() < count;) {
    Thing thing{build.below(3), build.colour(), {}};
    if (things.has(thing)) continue;
    thing.place = build.free(build.everywhere(), Builder::kForEver, is_apart);
    build.put(thing.place, thing.cell());
    things.add(thing);
  }
  build.drop_agent(build.everywhere());
  return things;
}

}  // namespace

void empty(Builder& build) {
  room_with_goal(build);
  start_agent(build);
  build.world.mission = 0;
}

void dist_shift(Builder& build) {
  build.walls_around(build.everywhere());
  build.put(build.point_setting(), kGreenGoal);
  for (const int row : {1, build.setting()}) {
    build.line({3, row}, kEast, build.world.width - 6, kLava);
  }
  start_agent(build);
  build.world.mission = 0;
}

void dynamic_obstacles(Builder& build) {
  empty(build);
  for (int left = build.setting(); left > 0; --left) {
    const Point place = build.free(build.everywhere(), 101);
    build.put(place, painted(kBall, kBlue));
    build.world.obstacles.push_back(build.world.square(place));
  }
}

void lava_gap(Builder& build) {
  World& world = build.world;
  insist(world.width >= 5 && world.height >= 5, "the grid is too small for the level");
  room_with_goal(build);
  build.stand_agent({1, 1}, kEast);
  const Cell obstacle = build.cell_setting();
  const Point gap = build.point_between({2, 1}, {world.width - 2, world.height - 1});
  build.line({gap.x, 1}, kSouth, world.height - 2, obstacle);
  build.put(gap, kEmpty);
  world.mission = obstacle != kLava;
}

// Rivers run right across the room. Each gets one ford, so that the fords form a way to the goal.
void crossing(Builder& build) {
  const int width = build.world.width, height = build.world.height;
  insist(width % 2 && height % 2, "the size of the grid must be odd");
  room_with_goal(build);
  build.stand_agent({1, 1}, kEast);
  const int count = build.setting();
  const Cell obstacle = build.cell_setting();

  struct River {
    int crossed_going, place;
  };
  Few<River, kLongestSide> possible;
  for (int place = 2; place < height - 2; place += 2) possible.add({kEast, place});
  for (int place = 2; place < width - 2; place += 2) possible.add({kSouth, place});
  build.shuffle(possible);

  // By the direction in which they are crossed, with the outer walls at both ends.
  Few<int, kLongestSide> banks[2], way;
  for (int index = 0; index < std::min(count, possible.size()); ++index) {
    const auto [going, place] = possible[index];
    banks[going].add(place);
    going == kEast ? build.line({place, 1}, kSouth, height - 2, obstacle)
                   : build.line({1, place}, kEast, width - 2, obstacle);
  }
  for (const int going : {kEast, kSouth}) {
    for (int left = banks[going].size(); left > 0; --left) way.add(going);
    banks[going].add(0);
    banks[going].add((going == kEast ? height : width) - 1);
    std::sort(banks[going].begin(), banks[going].end());
  }
  build.shuffle(way);

  int crossed[2] = {0, 0};
  for (const int going : way) {
    const int* const beside = &banks[1 - going][crossed[1 - going]];
    const int along = build.between(beside[0] + 1, beside[1]);
    const int river = banks[going][++crossed[going]];
    build.put(going == kEast ? Point{river, along} : Point{along, river}, kEmpty);
  }
}

void fetch(Builder& build) {
  constexpr int kKinds = 2, kPhrasings = 5;
  build.walls_around(build.everywhere());
  Few<Thing, 1024> things;
  for (int left = build.setting(); left > 0; --left) {
    const Thing thing{build.below(kKinds), build.colour(), build.free(build.everywhere())};
    build.put(thing.place, thing.cell());
    things.add(thing);
  }
  build.drop_agent(build.everywhere());
  const Thing target = things[build.below(things.size())];
  build.world.wanted = target.cell();
  build.world.mission = build.below(kPhrasings) * kColours * kKinds + target.words(kKinds);
}

void go_to_object(Builder& build) {
  DifferentThings things = room_with_different_things(build, 1);
  const Thing target = things[build.below(things.size())];
  build.aim_at(target.place);
  build.world.wanted = target.cell();
  build.world.mission = target.words(3);
}

void put_near(Builder& build) {
  DifferentThings things = room_with_different_things(build, 2);
  const Thing moved = things[build.below(things.size())];
  Thing target = moved;
  while (target == moved) target = things[build.below(things.size())];
  build.aim_at(target.place);
  build.world.wanted = moved.cell();
  build.world.mission = moved.words(3) * kDifferentThings + target.words(3);
}

}  // namespace envbatch::minigrid
