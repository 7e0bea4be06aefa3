// A maze without loops, grown from one square by Prim's method.
#include "families/minigrid/level.hpp"

namespace envbatch::minigrid {
namespace {

// These mark squares while the maze grows. One that is untouched, or was passed over, is empty.
constexpr Cell kPassage = kFloor, kOnFrontier = kLava;

// By the side on which a new passage joins the maze: its other sides, in the order that they are
// added to the frontier, on which the later draws depend.
constexpr int kOtherSides[4][3] = {{kNorth, kSouth, kWest},
                                   {kNorth, kWest, kEast},
                                   {kEast, kSouth, kNorth},
                                   {kSouth, kWest, kEast}};

void grow_passages(Builder& build) {
  Few<Point, 4096> frontier;
  const auto reach = [&](Point point) {
    if (build.get(point) != kEmpty) return;
    build.put(point, kOnFrontier);
    frontier.add(point);
  };
  const Point first = build.point_between({1, 1}, build.far_corner() + Point{1, 1});
  build.put(first, kPassage);
  for (const int side : {kWest, kNorth, kSouth, kEast}) reach(first + kAhead[side]);

  while (frontier.size() > 0) {
    const Point point = frontier.take(build.below(frontier.size()));
    int joins = 0, joined_on = kEast;
    for (const int side : {kEast, kSouth, kWest, kNorth}) {
      if (build.get(point + kAhead[side]) == kPassage) ++joins, joined_on = side;
    }
    build.put(point, joins == 1 ? kPassage : Cell{kEmpty});
    if (joins != 1) continue;
    for (const int side : kOtherSides[joined_on]) reach(point + kAhead[side]);
  }
}

// One of the passages in a column, counted from `start` in a direction.
Point any_passage(Builder& build, Point start, int direction) {
  Few<Point, kLongestSide> found;
  for (int done = 0; done < build.world.height - 2; ++done) {
    const Point point = start + kAhead[direction] * done;
    if (build.get(point) == kPassage) found.add(point);
  }
  return found[build.below(found.size())];
}

}  // namespace

void maze(Builder& build) {
  World& world = build.world;
  insist(world.width % 2 && world.height % 2, "the size of the grid must be odd");
  const Cell obstacle = build.cell_setting();
  build.walls_around(build.everywhere());
  grow_passages(build);
  build.stand_agent(any_passage(build, {1, 1}, kSouth), kEast);
  const Point goal = any_passage(build, build.far_corner(), kNorth);
  for (int y = 1; y < world.height - 1; ++y) {
    for (int x = 1; x < world.width - 1; ++x) {
      build.put({x, y}, build.get({x, y}) == kPassage ? Cell{kEmpty} : obstacle);
    }
  }
  build.put(goal, kGreenGoal);
  world.mission = obstacle != kLava;
}

}  // namespace envbatch::minigrid
