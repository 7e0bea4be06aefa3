// The installed package's table of rules, as _families/crafter/rules.py encodes it.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/envs.hpp"

namespace envbatch::crafter {

// Reads a table from its start, and refuses any number that would be unsafe to use.
class Reader {
 public:
  Reader(const Setup& setup, const std::string& name)
      : name_(name), table_(setup.tables.at(name)) {}

  bool has_more() const { return next_ < table_.size(); }
  double real() {
    if (!has_more()) refuse();
    return table_[next_++];
  }
  int whole(int least, int most) {
    const double value = real();
    if (!(value >= least && value <= most) || value != std::floor(value)) refuse();
    return static_cast<int>(value);
  }
  int below(std::size_t count) { return whole(0, static_cast<int>(count) - 1); }

 private:
  [[noreturn]] void refuse() const {
    throw std::invalid_argument("its table of " + name_ + " is out of the native env's range");
  }

  const std::string name_;
  const std::vector<double>& table_;
  std::size_t next_ = 0;
};

// Numbered from 1 as in the package. 0 is what lies outside the world.
using Material = std::uint8_t;

struct Materials {
  bool has(std::uint8_t seen) const { return bits >> seen & 1; }
  Materials with(Material more) const { return {bits | std::uint64_t{1} << more}; }

  std::uint64_t bits = 0;
};

struct Rules {
  static constexpr int kMostMaterials = 48, kMostItems = 32, kMostAchievements = 64;
  static constexpr int kMostOfAnItem = 1'000'000;

  struct Item {
    int most, at_first;
  };
  struct Amount {
    int item, count;
  };
  struct Gain {
    Amount amount;
    int achievement;
  };
  // What working a material does.
  struct Harvest {
    Material leaves = 0;  // or 0, if nothing comes of it
    double probability = 0;
    std::vector<Amount> needs;
    std::vector<Gain> gains;
  };
  enum Verb { kWait, kMove, kWork, kSleep, kBuild, kSow, kMake, kVerbs };
  struct Action {
    Verb verb = kWait;
    // A direction, or the material that is built.
    int what = 0;
    // One to build on, or all that must be at hand.
    Materials site;
    std::vector<Amount> costs;
    Gain gain{};
  };

  [[gnu::cold]] explicit Rules(const Setup& setup) {
    Reader in(setup, "rules");
    materials = in.whole(1, kMostMaterials) + 1;
    items.resize(in.whole(1, kMostItems));
    achievements = in.whole(1, kMostAchievements);
    const auto material = [&] { return static_cast<Material>(in.whole(1, materials - 1)); };
    const auto some_materials = [&] {
      Materials some;
      for (int count = in.whole(0, kMostMaterials); count > 0; --count)
        some = some.with(material());
      return some;
    };
    const auto amount = [&] { return Amount{in.below(items.size()), in.whole(0, kMostOfAnItem)}; };
    const auto amounts = [&] {
      std::vector<Amount> some(in.whole(0, kMostItems));
      for (Amount& each : some) each = amount();
      return some;
    };
    const auto gain = [&] { return Gain{amount(), in.below(achievements)}; };

    for (Material* each : {&water, &grass, &stone, &path, &sand, &tree, &lava, &coal, &iron,
                           &diamond, &table, &furnace}) {
      *each = material();
    }
    for (int* each : {&health, &food, &drink, &energy, &swords[0], &swords[1], &swords[2]}) {
      *each = in.below(items.size());
    }
    for (int* each : {&wake_up, &eat_plant, &eat_cow, &defeat_zombie, &defeat_skeleton}) {
      *each = in.below(achievements);
    }
    walkable = some_materials();
    for (Item& item : items) item = {in.whole(0, kMostOfAnItem), in.whole(0, kMostOfAnItem)};

    harvests.resize(materials);
    for (int count = in.whole(0, kMostMaterials); count > 0; --count) {
      Harvest& harvest = harvests[material()];
      harvest = {material(), in.real(), amounts(), {}};
      harvest.gains.resize(in.whole(0, kMostItems));
      for (Gain& each : harvest.gains) each = gain();
    }
    do {
      Action& action = actions.emplace_back();
      action.verb = static_cast<Verb>(in.below(kVerbs));
      if (action.verb == kMove) action.what = in.below(4);
      if (action.verb == kBuild) action.what = material();
      if (action.verb < kBuild) continue;
      action.site = some_materials(), action.costs = amounts(), action.gain = gain();
    } while (in.has_more());
  }

  int materials, achievements;  // how many there are
  std::vector<Item> items;
  Materials walkable;
  std::vector<Harvest> harvests;  // by material
  std::vector<Action> actions;

  // Those that the game's own code names.
  Material water, grass, stone, path, sand, tree, lava, coal, iron, diamond, table, furnace;
  int health, food, drink, energy;
  std::array<int, 3> swords;  // from the weakest
  int wake_up, eat_plant, eat_cow, defeat_zombie, defeat_skeleton;
};

}  // namespace envbatch::crafter
