// Levels on a grid of rooms, with locked doors and their keys.
#include "families/minigrid/level.hpp"
#include "families/minigrid/rooms.hpp"

namespace envbatch::minigrid {
namespace {

constexpr Point kFirstRoom{0, 0}, kSecondRoom{1, 0};

// Locks the way from the first room to the second, and gives the door's square.
Point lock_in(Builder& build, Rooms& rooms, bool is_blocked) {
  const int colour = build.colour();
  const Point door = rooms.add_door(kFirstRoom, kEast, painted(kLockedDoor, colour));
  if (is_blocked) build.put(door - kAhead[kEast], painted(kBall, build.colour()));
  rooms.add_thing(kFirstRoom, painted(kKey, colour));
  rooms.drop_agent(kFirstRoom);
  return door;
}

// Gives the box's colour.
int box_behind_door(Builder& build, bool is_blocked) {
  Rooms rooms(build);
  const int colour = build.colour();
  rooms.add_thing(kSecondRoom, painted(kBox, colour), kIsPrize);
  lock_in(build, rooms, is_blocked);
  return colour;
}

// What the obstructed mazes share. After the rooms' settings, it takes two more.
class Maze {
 public:
  explicit Maze(Builder& build)
      : rooms(build),
        colours(build.colours_in_any_order()),
        build_(build),
        hides_keys_(build.setting()),
        blocks_doors_(build.setting()) {
    build.world.mission = 0;
  }

  Rooms rooms;
  const std::array<int, kColours> colours;

  void lock(Point room, int side, int colour) {
    const Point door = rooms.add_door(room, side, painted(kLockedDoor, colour));
    if (blocks_doors_) build_.put(door - kAhead[side], painted(kBall, kGreen));
  }

  void add_key(Point room, int colour) {
    const Cell key = painted(kKey, colour);
    hides_keys_ ? rooms.add_thing(room, painted(kBox, kGrey), key) : rooms.add_thing(room, key);
  }

  void finish(Point prize_room, Point agent_room) {
    rooms.add_thing(prize_room, painted(kBall, kBlue), kIsPrize);
    rooms.drop_agent(agent_room);
  }

 private:
  Builder& build_;
  const bool hides_keys_, blocks_doors_;
};

// In the first version, the ball that blocks a room's second door may land on its first key.
void maze_of_nine(Builder& build, bool keys_come_last) {
  constexpr Point kMiddle{1, 1}, kCorners[] = {{2, 0}, {2, 2}, {0, 2}, {0, 0}};
  Maze maze(build);
  const Point agent_room = build.point_setting();
  const int quarters = std::min(build.setting(), 4);
  for (int side = 0; side < quarters; ++side) {
    maze.rooms.add_door(kMiddle, side, painted(kClosedDoor, maze.colours[side]));
    const Point room = kMiddle + kAhead[side];
    const int left = maze.colours[(side + kColours - 1) % kColours], right = maze.colours[side + 1];
    maze.lock(room, (side + 3) % 4, left);
    if (!keys_come_last) maze.add_key(room, left);
    maze.lock(room, (side + 1) % 4, right);
    if (keys_come_last) maze.add_key(room, left);
    maze.add_key(room, right);
  }
  maze.finish(kCorners[build.below(quarters)], agent_room);
}

}  // namespace

void unlock(Builder& build) {
  Rooms rooms(build);
  build.aim_at(lock_in(build, rooms, false));
  build.world.mission = 0;
}

void unlock_pickup(Builder& build) { build.world.mission = box_behind_door(build, false); }

// Its missions can also name a key, though none does.
void blocked_unlock_pickup(Builder& build) {
  build.world.mission = 2 * box_behind_door(build, true);
}

void key_corridor(Builder& build) {
  Rooms rooms(build);
  const int kind = build.setting();
  insist(kind >= 0 && kind < 3, "the object is not a key, a ball or a box");
  for (int row = 1; row < rooms.rows(); ++row) rooms.remove_wall_above({1, row});
  const Point locked{2, build.below(rooms.rows())};
  const int door_colour = build.colour(), prize_colour = build.colour();
  rooms.add_door(locked, kWest, painted(kLockedDoor, door_colour));
  rooms.add_thing(locked, painted(kPortables[kind], prize_colour), kIsPrize);
  rooms.add_thing({0, build.below(rooms.rows())}, painted(kKey, door_colour));
  rooms.drop_agent({1, rooms.rows() / 2});
  rooms.join_all();
  build.world.mission = prize_colour * 3 + kind;
}

void obstructed_pair(Builder& build) {
  Maze maze(build);
  maze.lock(kFirstRoom, kEast, maze.colours[0]);
  maze.add_key(kFirstRoom, maze.colours[0]);
  maze.finish(kSecondRoom, kFirstRoom);
}

void obstructed_maze(Builder& build) { maze_of_nine(build, false); }
void obstructed_maze_v1(Builder& build) { maze_of_nine(build, true); }

}  // namespace envbatch::minigrid
