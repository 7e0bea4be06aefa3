#include "families/minigrid/level.hpp"

namespace envbatch::minigrid {

const Level& level_named(const std::string& name) {
  static constexpr Level kLevels[] = {
      {"empty", empty, Rule::kNone},
      {"dist_shift", dist_shift, Rule::kNone},
      {"dynamic_obstacles", dynamic_obstacles, Rule::kDodge},
      {"lava_gap", lava_gap, Rule::kNone},
      {"crossing", crossing, Rule::kNone},
      {"fetch", fetch, Rule::kFetch},
      {"go_to_object", go_to_object, Rule::kGoTo},
      {"put_near", put_near, Rule::kPutNear},
      {"go_to_object_v1", go_to_object, Rule::kGoToThing},
      {"put_near_v1", put_near, Rule::kPutBeside},
      {"maze", maze, Rule::kNone},
      {"door_key", door_key, Rule::kNone},
      {"four_rooms", four_rooms, Rule::kNone},
      {"playground", playground, Rule::kNone},
      {"go_to_door", go_to_door, Rule::kGoTo},
      {"red_blue_doors", red_blue_doors, Rule::kOpenInTurn},
      {"locked_room", locked_room, Rule::kNone},
      {"memory", memory, Rule::kChoose},
      {"multi_room", multi_room, Rule::kNone},
      {"unlock", unlock, Rule::kUnlock},
      {"unlock_pickup", unlock_pickup, Rule::kTakePrize},
      {"blocked_unlock_pickup", blocked_unlock_pickup, Rule::kTakePrize},
      {"key_corridor", key_corridor, Rule::kTakePrize},
      {"obstructed_pair", obstructed_pair, Rule::kTakePrize},
      {"obstructed_maze", obstructed_maze, Rule::kTakePrize},
      {"obstructed_maze_v1", obstructed_maze_v1, Rule::kTakePrize},
  };
  for (const Level& level : kLevels) {
    if (name == level.name) return level;
  }
  throw std::invalid_argument("there is no level named " + name);
}

}  // namespace envbatch::minigrid
