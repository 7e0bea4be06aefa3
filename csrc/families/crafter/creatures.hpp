// A creature's turn. One that has died leaves the map first, but still takes this last turn.
#pragma once

#include <algorithm>
#include <iterator>

#include "families/crafter/world.hpp"

namespace envbatch::crafter {

class CreatureTurn {
 public:
  CreatureTurn(World& world, Creature& self)
      : world_(world), rules_(*world.rules), draws_(world.draws), self_(self) {}

  void take() {
    const Kind kind = self_.kind;
    if (kind == kArrow) return fly();
    if (kind == kPlant) return grow();
    if (self_.health == 0) world_.remove(self_);
    if (kind == kZombie) return hunt();
    if (kind == kSkeleton) return skirmish();
    if (draws_.chance(0.5)) wander();
  }

 private:
  int distance() const { return self_.spot().steps_to(world_.player.spot()); }
  Materials airspace() const { return rules_.walkable.with(rules_.water).with(rules_.lava); }

  // Along the shorter axis, it may be no step at all.
  Spot towards_player(bool by_longer_axis) const {
    const Spot gap = world_.player.spot() - self_.spot();
    const auto sign = [](int value) { return (value > 0) - (value < 0); };
    const bool is_across = (std::abs(gap.x) > std::abs(gap.y)) == by_longer_axis;
    return is_across ? Spot{sign(gap.x), 0} : Spot{0, sign(gap.y)};
  }

  // Whether the way was free.
  bool move(Spot step, Materials allowed) {
    const Spot goal = self_.spot() + step;
    if (!world_.is_free(goal, allowed)) return false;
    if (self_.kind == kGone) return true;
    world_.leave(self_.spot(), self_.kind);
    world_.enter(goal, self_.kind);
    self_.x = static_cast<std::uint8_t>(goal.x), self_.y = static_cast<std::uint8_t>(goal.y);
    return true;
  }

  bool walk(Spot step) { return move(step, rules_.walkable); }
  void wander() { walk(kDirections[draws_.below(4)]); }

  void hunt() {
    if (distance() <= 8 && draws_.chance(0.9)) {
      walk(towards_player(draws_.chance(0.8)));
    } else {
      wander();
    }
    if (distance() > 1) return;
    if (self_.count == 0) world_.hurt_player(world_.player.is_asleep ? 7 : 2);
    self_.count = self_.count == 0 ? 5 : self_.count - 1;
  }

  void skirmish() {
    if (self_.count > 0) --self_.count;
    const int away = distance();
    if (away <= 3 && walk(Spot{} - towards_player(draws_.chance(0.6)))) return;
    if (away <= 5 && draws_.chance(0.5)) {
      shoot(towards_player(true));
    } else if (away <= 8 && draws_.chance(0.3)) {
      walk(towards_player(draws_.chance(0.6)));
    } else if (draws_.chance(0.2)) {
      wander();
    }
  }

  void shoot(Spot aim) {
    const Spot from = self_.spot() + aim;
    if (self_.count > 0 || !world_.is_free(from, airspace())) return;
    self_.count = 4;
    const Spot* const direction = std::find(std::begin(kDirections), std::end(kDirections), aim);
    world_.add(kArrow, from, static_cast<std::uint32_t>(direction - kDirections));
  }

  void fly() {
    constexpr int kDamage = 2;
    const Spot step = kDirections[self_.count], goal = self_.spot() + step;
    if (move(step, airspace())) return;
    const std::uint8_t seen = world_.seen_at(goal);
    if (seen == world_.mark_of(kPlayer)) world_.hurt_player(kDamage);
    if (Creature* const victim = world_.creature_at(goal)) victim->hurt(kDamage);
    if (seen == rules_.table || seen == rules_.furnace) world_.set_material(goal, rules_.path);
    world_.remove(self_);
  }

  void grow() {
    ++self_.count;
    const auto is_trampling = [&](Spot step) {
      const std::uint8_t seen = world_.seen_at(self_.spot() + step);
      return seen >= world_.mark_of(kCow) && seen <= world_.mark_of(kSkeleton);
    };
    if (std::any_of(std::begin(kDirections), std::end(kDirections), is_trampling)) self_.hurt(1);
    if (self_.health == 0) world_.remove(self_);
  }

  World& world_;
  const Rules& rules_;
  Draws& draws_;
  Creature& self_;
};

}  // namespace envbatch::crafter
