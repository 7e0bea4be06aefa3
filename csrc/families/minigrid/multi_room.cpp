// A chain of rooms, each entered by a door in a wall of the one before.
#include "families/minigrid/level.hpp"

namespace envbatch::minigrid {
namespace {

class RoomChain {
 public:
  struct Room {
    Area area;
    Point door;
    // Its own wall, in which that door is.
    int entered_by;
  };

  RoomChain(Builder& build, int largest) : build_(build), largest_(largest) {}

  Few<Room, 128> rooms;

  // Starts afresh, and gives up at the first room that does not fit in several tries.
  bool grow_to(int count) {
    constexpr int kTries = 8;
    rooms.clear();
    // MiniGrid draws both coordinates by the width.
    const int limit = build_.world.width - 2;
    const Point corner = build_.point_between({0, 0}, {limit, limit});
    if (!add({{corner, any_size()}, corner, kWest})) return false;
    for (int misses = 0; rooms.size() < count && misses < kTries;) {
      misses = add(room_after(rooms[rooms.size() - 1])) ? 0 : misses + 1;
    }
    return rooms.size() == count;
  }

 private:
  Point any_size() { return build_.point_between({4, 4}, {largest_ + 1, largest_ + 1}); }

  // From the corner of a room of this size to a square of one of its walls.
  static Point on_wall(Point size, int wall, int along) {
    if (wall == kEast || wall == kWest) return {wall == kEast ? size.x - 1 : 0, along};
    return {along, wall == kSouth ? size.y - 1 : 0};
  }
  static int wall_length(Point size, int wall) { return wall % 2 ? size.x : size.y; }

  Room room_after(const Room& last) {
    int exit = build_.below(3);
    exit += exit >= last.entered_by;
    const int along_last = build_.between(1, wall_length(last.area.size, exit) - 1);
    const Point door = last.area.corner + on_wall(last.area.size, exit, along_last);
    const Point size = any_size();
    const int along_next = -build_.between(2 - wall_length(size, exit), 0), entry = (exit + 2) % 4;
    return {{door - on_wall(size, entry, along_next), size}, door, entry};
  }

  bool add(const Room& room) {
    const Point corner = room.area.corner, end = room.area.end();
    if (corner.x < 0 || corner.y < 0) return false;
    if (end.x > build_.world.width || end.y >= build_.world.height) return false;
    for (int index = 0; index + 1 < rooms.size(); ++index) {
      const Area other = rooms[index].area;
      if (end.x >= other.corner.x && corner.x < other.end().x && end.y >= other.corner.y &&
          corner.y < other.end().y) {
        return false;
      }
    }
    rooms.add(room);
    return true;
  }

  Builder& build_;
  const int largest_;
};

}  // namespace

void multi_room(Builder& build) {
  const int fewest = build.setting(), most = build.setting();
  RoomChain chain(build, build.setting());
  const int count = build.between(fewest, most + 1);
  insist(count > 0, "there must be a room");
  while (!chain.grow_to(count)) continue;

  build.walls_around(chain.rooms[0].area);
  int colour = kColours;
  for (int index = 1; index < count; ++index) {
    build.walls_around(chain.rooms[index].area);
    // No door has the colour of the one before it.
    const int drawn = build.below(index == 1 ? kColours : kColours - 1);
    colour = drawn + (drawn >= colour);
    build.put(chain.rooms[index].door, painted(kClosedDoor, colour));
  }
  build.drop_agent(chain.rooms[0].area);
  build.put(build.free(chain.rooms[count - 1].area), kGreenGoal);
  build.world.mission = 0;
}

}  // namespace envbatch::minigrid
