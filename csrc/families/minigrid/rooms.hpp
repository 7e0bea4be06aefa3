// Square rooms in rows and columns, which share their walls. A room is named by column and row.
#pragma once

#include <cstdlib>

#include "families/minigrid/builder.hpp"

namespace envbatch::minigrid {

class Rooms {
 public:
  // Takes three settings, builds the walls, and draws the place that each door would have.
  explicit Rooms(Builder& build) : build_(build), side_(build.setting()) {
    count_ = build.point_setting();
    insist(side_ >= 3 && count_.x > 0 && count_.y > 0, "the rooms are too small or too few");
    for (int row = 0; row < count_.y; ++row) {
      for (int column = 0; column < count_.x; ++column) add_room({column, row});
    }
    // Things keep away from this square, although the agent will start on another.
    build.world.move_to(area({count_.x / 2, count_.y / 2}).corner + Point{side_ / 2, side_ / 2});
  }

  int rows() const { return count_.y; }

  Point add_door(Point room, int side, Cell door) {
    join(room, side);
    at(room).is_locked = kind_of(door) == kLockedDoor;
    build_.put(at(room).doorways[side], door);
    return at(room).doorways[side];
  }

  void remove_wall_above(Point room) {
    join(room, kNorth);
    build_.line(area(room).corner + Point{1, 0}, kEast, side_ - 2, kEmpty);
  }

  void add_thing(Point room, Cell thing, Tag tag = 0) {
    const Point agent = build_.world.agent();
    const auto is_apart = [agent](Point point) {
      return std::abs(point.x - agent.x) + std::abs(point.y - agent.y) >= 2;
    };
    build_.put(build_.free(area(room), kTries, is_apart), thing, tag);
    if (tag & kIsPrize) build_.world.wanted = thing;
  }

  void drop_agent(Point room) {
    for (;;) {
      build_.drop_agent(area(room), kTries);
      const Kind faced = kind_of(build_.get(build_.world.front()));
      if (faced == kEmpty || faced == kWall) return;
    }
  }

  // Adds doors at random, to no room that is locked, until all the rooms are joined.
  void join_all() {
    constexpr int kMostRounds = 5000;
    for (int round = 0; separate_parts_ > 1; ++round) {
      insist(round < kMostRounds, "the rooms could not be joined");
      const Point room = build_.point_between({0, 0}, count_);
      const int side = build_.below(4);
      const Point next = room + kAhead[side];
      if (!has(next) || at(room).is_open[side] || at(room).is_locked || at(next).is_locked)
        continue;
      add_door(room, side, painted(kClosedDoor, build_.colour()));
    }
  }

 private:
  static constexpr int kTries = 1001, kMostRooms = 256;

  struct Room {
    Point doorways[4];
    bool is_open[4], is_locked;
    // Rooms that can be reached from each other have the same.
    int part;
  };

  bool has(Point room) const {
    return room.x >= 0 && room.x < count_.x && room.y >= 0 && room.y < count_.y;
  }
  Room& at(Point room) { return rooms_[room.y * count_.x + room.x]; }
  Area area(Point room) const {
    insist(has(room), "there is no such room");
    return {room * (side_ - 1), {side_, side_}};
  }

  void add_room(Point place) {
    build_.walls_around(area(place));
    const Point first = area(place).corner + Point{1, 1}, last = area(place).end() - Point{1, 1};
    Room room{};
    room.part = separate_parts_++;
    if (place.x + 1 < count_.x) room.doorways[kEast] = {last.x, build_.between(first.y, last.y)};
    if (place.y + 1 < count_.y) room.doorways[kSouth] = {build_.between(first.x, last.x), last.y};
    if (place.x > 0) room.doorways[kWest] = at(place + kAhead[kWest]).doorways[kEast];
    if (place.y > 0) room.doorways[kNorth] = at(place + kAhead[kNorth]).doorways[kSouth];
    rooms_.add(room);
  }

  void join(Point room, int side) {
    const Point next = room + kAhead[side];
    insist(has(room) && has(next) && !at(room).is_open[side], "there is no wall to open there");
    at(room).is_open[side] = at(next).is_open[(side + 2) % 4] = true;
    const int kept = at(room).part, merged = at(next).part;
    separate_parts_ -= kept != merged;
    for (Room& each : rooms_) each.part = each.part == merged ? kept : each.part;
  }

  Builder& build_;
  const int side_;
  Point count_{};
  Few<Room, kMostRooms> rooms_;
  int separate_parts_ = 0;
};

}  // namespace envbatch::minigrid
