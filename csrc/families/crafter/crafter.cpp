// Crafter (Hafner, 2022): survive and craft in a world that is new for each episode.
#include <algorithm>
#include <cstring>
#include <memory>

#include "core/object_envs.hpp"
#include "core/platform.hpp"
#include "families/crafter/creation.hpp"
#include "families/crafter/creatures.hpp"
#include "families/crafter/fields.hpp"
#include "families/crafter/painter.hpp"
#include "families/crafter/player.hpp"
#include "families/crafter/population.hpp"

namespace envbatch::crafter {
namespace {

using ENVBATCH_ISA::Row;

class CrafterEnvs final : public Envs {
 public:
  [[gnu::cold]] CrafterEnvs(const Kernels& kernels, const Setup& setup)
      : rules_(setup), painter_(setup, rules_, kernels) {
    Reader game(setup, "game");
    area_ = {game.whole(3, World::kLongestSide), game.whole(3, World::kLongestSide)};
    is_rewarded_ = game.whole(0, 1);
    length_ = game.real();

    Reader noise(setup, "noise");
    margin_ = static_cast<float>(noise.real());
    Lattice lattice{noise.real(), {}};
    for (Point& gradient : lattice.gradients) gradient = {noise.real(), noise.real(), noise.real()};
    survey_ = Survey::shared(kernels, area_.x, area_.y, lattice);

    constexpr std::size_t kCacheBytes = 2 << 20;
    outgrows_cache_ = setup.size * painter_.bytes() > kCacheBytes;
    worlds_.reserve(setup.size);
    while (worlds_.size() < setup.size) worlds_.emplace_back(rules_, area_.x, area_.y);
  }

  [[gnu::cold]] Description describe() const override {
    const auto extent = [](int count) { return static_cast<std::size_t>(count); };
    const Spot size = painter_.size();
    Description description{ActionSpace::discrete(static_cast<std::int32_t>(rules_.actions.size())),
                            {column<std::uint8_t>("picture", {extent(size.y), extent(size.x), 3})},
                            {column<std::int64_t>("inventory", {rules_.items.size()}),
                             column<std::int64_t>("achievements", {extent(rules_.achievements)}),
                             column<double>("discount"),
                             column<std::uint8_t>("semantic", {extent(area_.x), extent(area_.y)}),
                             column<std::int64_t>("player_pos", {2}), column<double>("reward")},
                            /*reset_options=*/{},
                            /*step_nanoseconds=*/1000 + 0.6 * size.x * size.y};
    description.has_endings = description.resets_in_blocks = true;
    description.views = description.observations;
    return description;
  }

  void seed(std::size_t env, const std::uint32_t* words, std::size_t count,
            Pcg64& generator) override {
    Envs::seed(env, words, count, generator);
    std::uint64_t hash = 0;
    while (count > 0) {
      // Doubling modulo 2^61 - 1 is a rotation of 61 bits.
      hash = (((hash << 32 & kHashModulus) | hash >> 29) + words[--count]) % kHashModulus;
    }
    worlds_[env].seed = static_cast<std::int64_t>(hash), worlds_[env].episode = 0;
  }

  void reset(EnvSet block, const double*, Pcg64*, Outputs outputs) override {
    for (std::size_t index = 0; index < block.size(); ++index) {
      World& world = worlds_[block[index]];
      create(world, *survey_, margin_);
      report(world, daylight_at(0), {outputs, block[index]});
    }
  }

  void step(EnvSet block, const StepArrays& arrays) override {
    for (std::size_t index = 0; index < block.size(); ++index) {
      const std::size_t env = block[index];
      if (index + 1 < block.size()) worlds_[block[index + 1]].prefetch();
      if (arrays.phases[env] != kRunning) continue;
      World& world = worlds_[env];
      const double daylight = daylight_at(++world.steps);
      advance(world, rules_.actions[arrays.actions.discrete[env]], daylight);
      report(world, daylight, {arrays.outputs, env});
      const bool is_over = static_cast<double>(world.steps) >= length_;
      arrays.rewards[env] = is_rewarded_ ? world.reward : 0;
      arrays.terminated[env] = is_dead(world) * kTerminated | is_over * kTruncated;
    }
  }

  void observe(EnvSet block, Outputs outputs) override {
    for (std::size_t index = 0; index < block.size(); ++index) {
      const Row row{outputs, block[index]};
      view(0, row.env, picture_in(row));
      write_infos(worlds_[row.env], row);
    }
  }

  void view(std::size_t, std::size_t env, void* picture) override {
    const World& world = worlds_[env];
    const double daylight = daylight_at(world.steps);
    // The night's noise was the last thing that the step drew.
    Draws earlier = world.draws;
    if (is_night(daylight)) earlier.put_back_words(painter_.words_of_a_night());
    std::memcpy(picture, painter_.paint(world, daylight, earlier), painter_.bytes());
  }

  std::vector<Field> fields() override { return fields_of(worlds_[0]); }
  const char* fault(std::size_t env) const override { return fault_in(worlds_[env]); }
  void refresh(std::size_t env) override { worlds_[env].derive(); }

 private:
  enum Output { kPicture, kInventory, kAchievements, kDiscount, kSemantic, kPosition, kReward };

  bool is_dead(const World& world) const { return world.player.inventory[rules_.health] <= 0; }

  void advance(World& world, const Rules::Action& action, double daylight) const {
    // What appears during a step waits for the next, and what is far away stands still.
    const std::size_t present = world.creatures.size();
    const int range = 2 * std::max(painter_.view().x, painter_.view().y);
    PlayerTurn(world).take(action);
    const Spot player = world.player.spot();
    for (std::size_t index = 0; index < present; ++index) {
      Creature& creature = world.creatures[index];
      if (player.steps_to(creature.spot()) < range) CreatureTurn(world, creature).take();
    }
    if (world.steps % 10 == 0) balance_population(world, daylight);
    world.sweep();
    world.reward = pay(world.player);
  }

  // A tenth for each point of health, and 1 for a step with any achievement that is new.
  double pay(Player& player) const {
    const std::int32_t health = player.inventory[rules_.health];
    const double reward = (health - std::exchange(player.health_paid, health)) / 10.0;
    const std::uint64_t before = player.achievements_paid;
    for (int index = 0; index < rules_.achievements; ++index) {
      player.achievements_paid |= std::uint64_t{player.achievements[index] > 0} << index;
    }
    return reward + (player.achievements_paid != before);
  }

  std::uint8_t* picture_in(Row row) const {
    return row.in<std::uint8_t>(kPicture, painter_.bytes());
  }

  void hand_over(std::uint8_t* to, const std::uint8_t* from, std::size_t bytes) const {
    if (!outgrows_cache_) return static_cast<void>(std::memcpy(to, from, bytes));
    copy_past_cache(reinterpret_cast<std::byte*>(to), reinterpret_cast<const std::byte*>(from),
                    bytes);
  }

  void report(World& world, double daylight, Row row) const {
    hand_over(picture_in(row), painter_.paint(world, daylight, world.draws), painter_.bytes());
    write_infos(world, row);
  }

  void write_infos(const World& world, Row row) const {
    const Player& player = world.player;
    const auto write = [&](Output output, const auto& values, std::size_t count) {
      std::copy_n(values.data(), count, row.in<std::int64_t>(output, count));
    };
    write(kInventory, player.inventory, rules_.items.size());
    write(kAchievements, player.achievements, rules_.achievements);
    write(kPosition, player.position, 2);
    const std::size_t cells = world.semantic.size();
    hand_over(row.in<std::uint8_t>(kSemantic, cells), world.semantic.data(), cells);
    *row.in<double>(kDiscount) = !is_dead(world);
    *row.in<double>(kReward) = world.reward;
  }

  const Rules rules_;
  const Painter painter_;
  std::shared_ptr<const Survey> survey_;
  Spot area_;
  bool is_rewarded_, outgrows_cache_;
  double length_;
  float margin_;
  std::vector<World> worlds_;
};

}  // namespace

std::unique_ptr<Envs> make_with(const Kernels& kernels, const Setup& setup) {
  return std::make_unique<CrafterEnvs>(kernels, setup);
}

}  // namespace envbatch::crafter
