#include "families/minigrid/world.hpp"

#include <algorithm>

namespace envbatch::minigrid {

void World::list(FieldList fields) {
  fields.add("x", x);
  fields.add("y", y);
  fields.add("direction", direction);
  fields.add("width", width);
  fields.add("height", height);
  fields.add("mission", mission);
  fields.add("step_count", step_count);
  fields.add("max_steps", max_steps);
  fields.add("cells", cells);
  fields.add("carrying", carrying);
  fields.add("sees_through_walls", sees_through_walls);
  fields.add("wanted", wanted);
  fields.add("carrying_tag", carrying_tag);
  fields.add("places", places);
  fields.add("obstacles", obstacles);
  fields.add("tags", tags);
  fields.add("settings", settings);
  fields.add("has_start", has_start);
  fields.add("start_state", start.state);
  fields.add("start_increment", start.increment);
  fields.add("start_has_spare", start.has_spare);
  fields.add("start_spare", start.spare);
  fields.add("own_mission", own_mission);
}

const char* World::fault() const {
  constexpr std::int64_t kMostSteps = std::int64_t{1} << 53;
  const auto is_side = [](int side) { return side >= 3 && side <= kLongestSide; };
  const auto is_setting = [](int value) { return value >= -1 && value <= kLargestSetting; };
  const auto is_tag = [](Tag tag) {
    const Cell contents = tag & kContents;
    return !contents || (is_cell(contents) && is_among(contents, kPortable));
  };
  const auto are_all = [](const auto& values, const auto& test) {
    return std::all_of(values.begin(), values.end(), test);
  };

  if (!is_side(width) || !is_side(height) || !is_side(settings[0]) || !is_side(settings[1])) {
    return "a side of the grid is not from 3 to 255";
  }
  const int squares = width * height;
  if (tags.size() != static_cast<std::size_t>(squares) ||
      cells.size() != tags.size() + 2 * std::size_t{kMargin}) {
    return "the grid is not of its stated size";
  }
  if (!are_all(cells, is_cell) || !are_all(tags, is_tag)) return "the grid has an unknown object";
  if (!is_cell(wanted) || !is_cell(carrying) || !is_tag(carrying_tag) ||
      !is_among(carrying, kPortable | bit_of(kEmpty))) {
    return "what the agent carries or looks for is unknown";
  }
  if (!has(agent()) || direction < 0 || direction > 3) return "the agent is off the grid";
  if (!has(place(0)) || !has(place(1))) return "a target is off the grid";
  const auto is_obstacle = [&](int square) {
    return square >= 0 && square < squares && is_among(cells[kMargin + square], kPortable);
  };
  if (!are_all(obstacles, is_obstacle)) return "an obstacle is not on the grid";
  if (step_count < 0 || step_count > kMostSteps || max_steps < 1 || max_steps > kMostSteps) {
    return "the step count or its limit is out of range";
  }
  if (mission < 0) return "the mission is unknown";
  if (!are_all(settings, is_setting)) return "a setting is out of range";
  if (start.increment[0] % 2 == 0) return "the generator's increment is even";
  return nullptr;
}

}  // namespace envbatch::minigrid
