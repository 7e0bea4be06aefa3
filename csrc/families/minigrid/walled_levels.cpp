// Levels whose inner walls follow a plan of their own.
#include "families/minigrid/level.hpp"

namespace envbatch::minigrid {
namespace {

// Divides the grid into so many rooms each way. Each inner wall gets what `gap()` gives, on a
// square that is not among its last `kept` ones.
template <class Gap> void divide(Builder& build, int rooms, int kept, const Gap& gap) {
  build.walls_around(build.everywhere());
  const Point size{build.world.width / rooms, build.world.height / rooms};
  const auto wall = [&](Point from, int direction, int length) {
    build.line(from, direction, length);
    const Point opening = from + kAhead[direction] * build.between(1, length - kept);
    build.put(opening, gap());
  };
  for (int row = 0; row < rooms; ++row) {
    for (int column = 0; column < rooms; ++column) {
      const Point corner{column * size.x, row * size.y};
      if (column + 1 < rooms) wall({corner.x + size.x, corner.y}, kSouth, size.y);
      if (row + 1 < rooms) wall({corner.x, corner.y + size.y}, kEast, size.x);
    }
  }
}

}  // namespace

void door_key(Builder& build) {
  const int height = build.world.height;
  build.walls_around(build.everywhere());
  build.put(build.far_corner(), kGreenGoal);
  const int wall = build.between(2, build.world.width - 2);
  const Area near_side{{0, 0}, {wall, height}};
  build.line({wall, 0}, kSouth, height);
  build.drop_agent(near_side);
  build.put({wall, build.between(1, height - 2)}, painted(kLockedDoor, kYellow));
  build.put(build.free(near_side), painted(kKey, kYellow));
  build.world.mission = 0;
}

void four_rooms(Builder& build) {
  divide(build, 2, 0, [] { return kEmpty; });
  const Point start = build.point_setting(), goal = build.point_setting();
  if (start.x < 0) {
    build.drop_agent(build.everywhere());
  } else {
    build.put(start, kEmpty);
    build.stand_agent(start, build.below(4));
  }
  build.put(goal.x < 0 ? build.free(build.everywhere()) : goal, kGreenGoal);
}

void playground(Builder& build) {
  constexpr int kThings = 12;
  divide(build, 3, 1, [&] { return painted(kClosedDoor, build.colour()); });
  build.drop_agent(build.everywhere());
  for (int left = kThings; left > 0; --left) {
    const Kind kind = kPortables[build.below(3)];
    const Cell thing = painted(kind, build.colour());
    build.put(build.free(build.everywhere()), thing);
  }
  build.world.mission = 0;
}

void go_to_door(Builder& build) {
  const Point size = build.point_between({5, 5}, build.everywhere().size + Point{1, 1});
  build.walls_around({{0, 0}, size});
  const auto along = [&](int side) { return build.between(2, side - 2); };
  const Point doors[] = {{along(size.x), 0},
                         {along(size.x), size.y - 1},
                         {0, along(size.y)},
                         {size.x - 1, along(size.y)}};
  Few<int, 4> colours;
  for (const Point door : doors) {
    int colour = build.colour();
    while (colours.has(colour)) colour = build.colour();
    colours.add(colour);
    build.put(door, painted(kClosedDoor, colour));
  }
  build.drop_agent({{0, 0}, size});
  const int target = build.below(4);
  build.aim_at(doors[target]);
  build.world.mission = colours[target];
}

void red_blue_doors(Builder& build) {
  const int size = build.setting();
  const Area middle{{size / 2, 0}, {size, size}};
  build.walls_around({{0, 0}, {2 * size, size}});
  build.walls_around(middle);
  build.drop_agent(middle);
  const Point red{middle.corner.x, build.between(1, size - 1)};
  const Point blue{middle.end().x - 1, build.between(1, size - 1)};
  build.put(red, painted(kClosedDoor, kRed));
  build.put(blue, painted(kClosedDoor, kBlue));
  build.aim_at(red, blue);
  build.world.mission = 0;
}

// A hall with three rooms on each side, numbered across and then down.
void locked_room(Builder& build) {
  constexpr int kRooms = 6;
  const int width = build.world.width, height = build.world.height;
  const int west = width / 2 - 2, east = width / 2 + 2, pitch = height / 3;
  build.walls_around(build.everywhere());
  for (const int wall : {west, east}) build.line({wall, 0}, kSouth, height);
  for (const int row : {pitch, 2 * pitch}) {
    build.line({0, row}, kEast, west);
    build.line({east, row}, kEast, width - east);
  }
  const auto somewhere_in = [&](int room) {
    const Point corner{room % 2 * east, room / 2 * pitch};
    return build.point_between(corner + Point{1, 1}, corner + Point{west, pitch});
  };

  const int locked = build.below(kRooms);
  build.put(somewhere_in(locked), kGreenGoal);
  const auto colours = build.colours_in_any_order();
  for (int room = 0; room < kRooms; ++room) {
    build.put({room % 2 ? east : west, room / 2 * pitch + 3},
              painted(room == locked ? kLockedDoor : kClosedDoor, colours[room]));
  }
  int with_key = locked;
  while (with_key == locked) with_key = build.below(kRooms);
  build.put(somewhere_in(with_key), painted(kKey, colours[locked]));
  build.drop_agent({{west, 0}, {east - west, height}});
  build.world.mission =
      (colours[locked] * kColours + colours[with_key]) * kColours + colours[locked];
}

// A room with a cue, a corridor, and a fork with a thing at each end.
void memory(Builder& build) {
  const int width = build.world.width, height = build.world.height, middle = height / 2;
  insist(height % 2, "the size of the grid must be odd");
  build.walls_around(build.everywhere());
  const int end = build.setting() ? build.between(4, width - 2) : width - 3;
  for (const int side : {-1, 1}) {
    build.line({1, middle + 2 * side}, kEast, 4);
    build.line({4, middle + side}, kEast, std::max(1, end - 4));
    build.line({end, middle + side}, side < 0 ? kNorth : kSouth, middle);
  }
  build.line({end + 2, 0}, kSouth, height);
  build.stand_agent({build.between(1, end + 1), middle}, kEast);

  const bool cue_is_ball = build.below(2), upper_is_ball = !build.below(2);
  const auto thing = [](bool is_ball) { return painted(is_ball ? kBall : kKey, kGreen); };
  build.put({1, middle - 1}, thing(cue_is_ball));
  build.put({end + 1, middle - 2}, thing(upper_is_ball));
  build.put({end + 1, middle + 2}, thing(!upper_is_ball));
  const int right_way = cue_is_ball == upper_is_ball ? -1 : 1;
  build.aim_at({end + 1, middle + right_way}, {end + 1, middle - right_way});
  build.world.mission = 0;
}

}  // namespace envbatch::minigrid
