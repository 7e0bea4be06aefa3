// A kind of level: how it is laid out, and what ends an episode besides the goal and lava.
#pragma once

#include <string>

#include "families/minigrid/builder.hpp"

namespace envbatch::minigrid {

enum class Rule {
  kNone,
  kDodge,       // obstacles wander, and walking into anything loses
  kFetch,       // the first thing picked up is the wanted kind, or loses
  kGoTo,        // say "done" beside the first place
  kGoToThing,   // say "done" beside the wanted kind, wherever it is
  kPutNear,     // drop the wanted kind near the first place
  kPutBeside,   // the same, while the other thing is still there
  kChoose,      // walk to the first place, and not to the second
  kOpenInTurn,  // open the door at the first place, and then that at the second
  kUnlock,      // open the door at the first place
  kTakePrize,   // pick up the one thing that is tagged
};

struct Level {
  const char* name;
  void (*lay_out)(Builder&);
  Rule rule;

  int choices() const { return rule == Rule::kDodge ? 3 : 7; }
};

const Level& level_named(const std::string& name);

// A mission's number counts through the words that vary in it, the last of them fastest.

// open_levels.cpp
void empty(Builder&);
void dist_shift(Builder&);
void dynamic_obstacles(Builder&);
void lava_gap(Builder&);
void crossing(Builder&);
void fetch(Builder&);
void go_to_object(Builder&);
void put_near(Builder&);
// walled_levels.cpp
void door_key(Builder&);
void four_rooms(Builder&);
void playground(Builder&);
void go_to_door(Builder&);
void red_blue_doors(Builder&);
void locked_room(Builder&);
void memory(Builder&);
// maze.cpp
void maze(Builder&);
// multi_room.cpp
void multi_room(Builder&);
// room_levels.cpp
void unlock(Builder&);
void unlock_pickup(Builder&);
void blocked_unlock_pickup(Builder&);
void key_corridor(Builder&);
void obstructed_pair(Builder&);
void obstructed_maze(Builder&);
void obstructed_maze_v1(Builder&);

}  // namespace envbatch::minigrid
