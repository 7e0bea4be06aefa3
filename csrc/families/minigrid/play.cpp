#include "families/minigrid/play.hpp"

#include <cstdlib>

namespace envbatch::minigrid {
namespace {

void toggle(World& world, Point place) {
  Cell& cell = world.at(place);
  switch (kind_of(cell)) {
    case kLockedDoor:
      if (world.carrying == in_colour_of(cell, kKey)) cell = in_colour_of(cell, kOpenDoor);
      break;
    case kClosedDoor: cell = in_colour_of(cell, kOpenDoor); break;
    case kOpenDoor: cell = in_colour_of(cell, kClosedDoor); break;
    case kBox: {
      Tag& tag = world.tags[world.square(place)];
      cell = tag & kContents ? static_cast<Cell>(tag) : Cell{kEmpty};
      tag = tag >> kOriginShift << kOriginShift | kWasUnpacked;
      break;
    }
    default: break;
  }
}

void handle(World& world, int action, Point front) {
  if (action == kToggle) return toggle(world, front);
  Cell& cell = world.at(front);
  const bool picks_up = action == kPickUp && world.carrying == kEmpty && is_among(cell, kPortable);
  const bool drops = action == kDrop && world.carrying != kEmpty && cell == kEmpty;
  if (!picks_up && !drops) return;
  std::swap(cell, world.carrying);
  std::swap(world.tags[world.square(front)], world.carrying_tag);
  world.carrying_tag = picks_up ? world.carrying_tag | kWasMoved : 0;
}

// The step of every level. Actions are as good as random, so the usual ones take no branch.
Verdict act(World& world, int action) {
  constexpr int kTurns[] = {3, 1, 0, 0, 0, 0, 0};
  const Point front = world.front();
  const Cell faced = world.at(front);
  const bool advances = (action == kForward) & is_among(faced, kWalkable);
  ++world.step_count;
  world.move_to(world.agent() + kAhead[world.direction] * advances);
  world.direction = (world.direction + kTurns[action]) & 3;

  const bool is_plain = is_among(faced, bit_of(kEmpty) | bit_of(kWall));
  if (is_plain & !((action == kDrop) & (world.carrying != kEmpty))) return kPlaysOn;
  if (advances) return kind_of(faced) == kGoal ? kWins : faced == kLava ? kLoses : kPlaysOn;
  handle(world, action, front);
  return kPlaysOn;
}

void move_obstacles(World& world, Pcg64& generator) {
  for (std::int32_t& square : world.obstacles) {
    const Point from{square % world.width, square / world.width};
    const auto to =
        Builder(world, generator).try_free({from - Point{1, 1}, {3, 3}}, 101, Builder::anywhere);
    if (!to) continue;
    std::swap(world.at(from), world.at(*to));
    std::swap(world.tags[square], world.tags[world.square(*to)]);
    square = world.square(*to);
  }
}

Verdict or_loses(Verdict verdict) { return verdict == kWins ? kWins : kLoses; }

bool is_beside_target(Rule rule, const World& world) {
  return std::any_of(std::begin(kAhead), std::end(kAhead), [&](Point ahead) {
    const Point next = world.agent() + ahead;
    if (rule == Rule::kGoTo) return next == world.place(0);
    return world.has(next) && world.at(next) == world.wanted;
  });
}

Verdict go_to(Rule rule, World& world, int action) {
  const Verdict usual = act(world, action);
  if (action == kDone && is_beside_target(rule, world)) return kWins;
  return action == kDone || action == kToggle ? or_loses(usual) : usual;
}

Verdict put_down_near(Rule rule, World& world, int action) {
  const bool was_carrying = world.carrying != kEmpty;
  const Verdict usual = act(world, action);
  const bool is_carrying = world.carrying != kEmpty;
  if (action == kPickUp && is_carrying && world.carrying != world.wanted) return kLoses;
  if (action != kDrop || !was_carrying) return usual;
  // Picking up any other thing ends the episode, so no third one can have taken the place.
  const Cell target = world.at(world.place(0));
  const bool is_gone = !is_among(target, kPortable) || target == world.wanted;
  if (rule == Rule::kPutBeside && is_gone) return kLoses;
  const Point gap = world.front() - world.place(0);
  return !is_carrying && std::abs(gap.x) <= 1 && std::abs(gap.y) <= 1 ? kWins : kLoses;
}

bool is_open(const World& world, int place) {
  return kind_of(world.at(world.place(place))) == kOpenDoor;
}

Verdict open_in_turn(World& world, int action) {
  const bool first_was_open = is_open(world, 0), second_was_open = is_open(world, 1);
  const Verdict usual = act(world, action);
  if (is_open(world, 1)) return first_was_open ? kWins : kLoses;
  return is_open(world, 0) && second_was_open ? kLoses : usual;
}

}  // namespace

void begin_episode(const Level& level, World& world, Pcg64& generator) {
  const std::size_t squares = std::size_t{1} * world.settings[0] * world.settings[1];
  world.cells.reserve(squares + 2 * std::size_t{World::kMargin});
  world.tags.assign(squares, 0);
  world.cells.assign(squares + 2 * std::size_t{World::kMargin}, kEmpty);
  world.width = world.settings[0], world.height = world.settings[1];
  world.carrying = world.wanted = kEmpty;
  world.carrying_tag = 0, world.step_count = 0;
  world.places = {};
  world.obstacles.clear();
  world.start = generator, world.has_start = true;
  world.move_to({-1, -1});
  try {
    Builder build(world, generator);
    level.lay_out(build);
    insist(is_among(build.get(world.agent()), kWalkable), "the agent would start inside something");
  } catch (...) {
    world.move_to({1, 1});
    world.has_start = false;
    throw;
  }
}

Verdict take_step(Rule rule, World& world, int action, Pcg64& generator) {
  insist(world.has(world.front()), "the agent faces the outside of the grid");
  if (rule == Rule::kGoTo || rule == Rule::kGoToThing) return go_to(rule, world, action);
  if (rule == Rule::kPutNear || rule == Rule::kPutBeside) return put_down_near(rule, world, action);
  if (rule == Rule::kOpenInTurn) return open_in_turn(world, action);
  if (rule == Rule::kDodge) {
    const bool is_clear = is_among(world.at(world.front()), bit_of(kEmpty) | bit_of(kGoal));
    move_obstacles(world, generator);
    const Verdict usual = act(world, action);
    return action == kForward && !is_clear ? kCrashes : usual;
  }

  const Verdict usual = act(world, rule == Rule::kChoose && action == kPickUp ? kToggle : action);
  switch (rule) {
    case Rule::kFetch:
      return world.carrying == kEmpty ? usual : world.carrying == world.wanted ? kWins : kLoses;
    case Rule::kChoose:
      if (world.agent() == world.place(1)) return kLoses;
      return world.agent() == world.place(0) ? kWins : usual;
    case Rule::kUnlock: return is_open(world, 0) && action == kToggle ? kWins : usual;
    case Rule::kTakePrize:
      return world.carrying_tag & kIsPrize && action == kPickUp ? kWins : usual;
    default: return usual;
  }
}

}  // namespace envbatch::minigrid
