// The player's turn: an action, and then the needs of the body.
#pragma once

#include <algorithm>

#include "families/crafter/world.hpp"

namespace envbatch::crafter {

class PlayerTurn {
 public:
  explicit PlayerTurn(World& world)
      : world_(world),
        rules_(*world.rules),
        player_(world.player),
        ahead_(player_.spot() + kDirections[player_.facing]) {}

  void take(const Rules::Action& action) {
    if (player_.is_asleep && !is_tired()) {
      player_.is_asleep = false;
      ++player_.achievements[rules_.wake_up];
    }
    if (!player_.is_asleep) act(action);
    grow_needy();
    heal_or_weaken();
    for (std::size_t item = 0; item < rules_.items.size(); ++item) {
      player_.inventory[item] = std::clamp(player_.inventory[item], 0, rules_.items[item].most);
    }
    if (held(rules_.health) < player_.health_felt) player_.is_asleep = false;
    player_.health_felt = held(rules_.health);
  }

 private:
  std::int32_t& held(int item) const { return player_.inventory[item]; }
  bool is_tired() const { return held(rules_.energy) < rules_.items[rules_.energy].most; }

  bool holds(const std::vector<Rules::Amount>& amounts) const {
    return std::all_of(amounts.begin(), amounts.end(),
                       [&](Rules::Amount each) { return held(each.item) >= each.count; });
  }

  void receive(const Rules::Gain& gain) {
    held(gain.amount.item) += gain.amount.count;
    ++player_.achievements[gain.achievement];
  }

  void trade(const Rules::Action& action) {
    for (const Rules::Amount cost : action.costs) held(cost.item) -= cost.count;
    receive(action.gain);
  }

  void act(const Rules::Action& action) {
    switch (action.verb) {
      case Rules::kMove: return walk(action.what);
      case Rules::kWork:
        if (Creature* const creature = world_.creature_at(ahead_)) return strike(*creature);
        return harvest();
      case Rules::kSleep: player_.is_asleep = is_tired(); return;
      case Rules::kBuild:
      case Rules::kSow:
        if (!world_.is_free(ahead_, action.site) || !holds(action.costs)) return;
        trade(action);
        if (action.verb == Rules::kSow) return world_.add(kPlant, ahead_);
        return world_.set_material(ahead_, static_cast<Material>(action.what));
      case Rules::kMake:
        if (holds(action.costs) && (action.site.bits & ~at_hand().bits) == 0) trade(action);
        return;
      default: return;
    }
  }

  void walk(int direction) {
    player_.facing = static_cast<std::uint8_t>(direction);
    const Spot goal = player_.spot() + kDirections[direction];
    if (world_.is_free(goal, rules_.walkable.with(rules_.lava))) {
      world_.leave(player_.spot(), kPlayer);
      world_.enter(goal, kPlayer);
      player_.position = {goal.x, goal.y};
    }
    if (world_.material_at(player_.spot()) == rules_.lava) held(rules_.health) = 0;
  }

  void strike(Creature& creature) {
    if (creature.kind == kPlant && creature.is_ripe()) {
      creature.count = 0;
      receive({{rules_.food, 4}, rules_.eat_plant});
    }
    if (creature.kind > kSkeleton) return;
    const auto& [wooden, stone, iron] = rules_.swords;
    creature.hurt(held(iron) ? 5 : held(stone) ? 3 : held(wooden) ? 2 : 1);
    if (creature.health > 0) return;
    if (creature.kind == kZombie) ++player_.achievements[rules_.defeat_zombie];
    if (creature.kind == kSkeleton) ++player_.achievements[rules_.defeat_skeleton];
    if (creature.kind == kCow) {
      receive({{rules_.food, 6}, rules_.eat_cow});
      player_.hunger = 0;
    }
  }

  void harvest() {
    const Material material = world_.material_at(ahead_);
    if (material == rules_.water) player_.thirst = 0;
    const Rules::Harvest& harvest = rules_.harvests[material];
    if (!harvest.leaves || !holds(harvest.needs)) return;
    world_.set_material(ahead_, harvest.leaves);
    if (world_.draws.uniform() > harvest.probability) return;
    for (const Rules::Gain& gain : harvest.gains) receive(gain);
  }

  Materials at_hand() const {
    Materials found;
    const Spot spot = player_.spot();
    // The package slices its map from -1 there, which gives nothing.
    if (spot.x == 0 || spot.y == 0) return found;
    for (int cell = 0; cell < 9; ++cell) {
      found = found.with(world_.material_at(spot + Spot{cell / 3 - 1, cell % 3 - 1}));
    }
    return found;
  }

  // A meter that has run past an end starts again, and changes an item by one.
  void settle(double& meter, bool has_run_out, int item, int change) {
    if (has_run_out) meter = 0, held(item) += change;
  }

  void grow_needy() {
    const double pace = player_.is_asleep ? 0.5 : 1;
    player_.hunger += pace, player_.thirst += pace;
    player_.fatigue = player_.is_asleep ? std::min(player_.fatigue - 1, 0.0) : player_.fatigue + 1;
    settle(player_.hunger, player_.hunger > 25, rules_.food, -1);
    settle(player_.thirst, player_.thirst > 20, rules_.drink, -1);
    settle(player_.fatigue, player_.fatigue < -10, rules_.energy, 1);
    settle(player_.fatigue, player_.fatigue > 30, rules_.energy, -1);
  }

  void heal_or_weaken() {
    const bool is_asleep = player_.is_asleep;
    const bool is_well =
        held(rules_.food) > 0 && held(rules_.drink) > 0 && (is_asleep || held(rules_.energy) > 0);
    player_.recovery += is_well ? (is_asleep ? 2 : 1) : (is_asleep ? -0.5 : -1);
    settle(player_.recovery, player_.recovery > 25, rules_.health, 1);
    settle(player_.recovery, player_.recovery < -15, rules_.health, -1);
  }

  World& world_;
  const Rules& rules_;
  Player& player_;
  const Spot ahead_;
};

}  // namespace envbatch::crafter
