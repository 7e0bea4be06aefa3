// A batch of one kind of level.
#include <memory>

#include "core/envs.hpp"
#include "families/minigrid/play.hpp"
#include "families/minigrid/sight.hpp"

namespace envbatch::minigrid {
namespace {

class GridEnvs final : public Envs {
 public:
  explicit GridEnvs(const Setup& setup)
      : level_(level_named(setup.blobs.at("level"))),
        view_(static_cast<int>(setup.tables.at("view").at(0))),
        worlds_(setup.size) {
    if (!is_view_size(view_)) throw std::invalid_argument("the view's size is out of range");
  }

  Description describe() const override {
    const auto side = static_cast<std::size_t>(view_);
    // A mission is a number here: making its text anew for each step would cost more than the step.
    Description description{
        ActionSpace::discrete(level_.choices()),
        {column<std::int64_t>("direction"), column<std::uint8_t>("image", {side, side, 3}),
         column<std::int32_t>("mission")},
        /*infos=*/{},
        /*reset_options=*/{},
        (view_ == 7 ? 30.0 : 3.0 * view_ * view_) + (level_.rule == Rule::kDodge ? 100 : 0)};
    description.has_endings = description.resets_in_blocks = true;
    return description;
  }

  void reset(EnvSet block, const double*, Pcg64* generators, Outputs outputs) override {
    block.for_each([&](std::size_t env) {
      naming(env, [&] { begin_episode(level_, worlds_[env], generators[env]); });
    });
    observe(block, outputs);
  }

  void step(EnvSet block, const StepArrays& shared_arrays) override {
    const StepArrays arrays = shared_arrays;
    const Subset running(block, arrays.phases, kRunning);
    running.envs().for_each([&](std::size_t env) {
      World& world = worlds_[env];
      naming(env, [&] {
        const Verdict verdict =
            take_step(level_.rule, world, arrays.actions.discrete[env], arrays.generators[env]);
        arrays.rewards[env] = reward_for(verdict, world);
        arrays.terminated[env] =
            (verdict == kPlaysOn ? 0 : kTerminated) | (is_out_of_time(world) ? kTruncated : 0);
      });
    });
    // A loop of its own has no branch to mispredict, so the processor overlaps the envs.
    observe(running.envs(), arrays.outputs);
  }

  void observe(EnvSet block, Outputs outputs) override {
    block.for_each([&, bytes = std::size_t{3} * view_ * view_](std::size_t env) {
      const World& world = worlds_[env];
      outputs.column<std::int64_t>(0)[env] = world.direction;
      write_image(world, view_, outputs.column<std::uint8_t>(1) + env * bytes);
      outputs.column<std::int32_t>(2)[env] = world.mission;
    });
  }

  std::vector<Field> fields() override {
    std::vector<Field> fields;
    worlds_[0].list({fields, sizeof(World)});
    return fields;
  }

  const char* fault(std::size_t env) const override {
    const World& world = worlds_[env];
    if (const char* fault = world.fault(); fault || !world.has_start) return fault;
    // Python may draw this layout again, and has no limit on its tries.
    World scratch;
    scratch.settings = world.settings;
    Pcg64 generator = world.start;
    try {
      begin_episode(level_, scratch, generator);
    } catch (const Impossible&) {
      return "its settings give no layout";
    }
    return nullptr;
  }

 private:
  template <class Work> static void naming(std::size_t env, const Work& work) {
    try {
      work();
    } catch (const Impossible& error) {
      throw EngineError(EngineError::kFailed,
                        {env, 1, "In ", std::string(", ") + error.what() + "."});
    }
  }

  const Level& level_;
  const int view_;
  std::vector<World> worlds_;
};

}  // namespace
}  // namespace envbatch::minigrid

namespace envbatch::ENVBATCH_ISA {

std::unique_ptr<Envs> make_minigrid(const Setup& setup) {
  return std::make_unique<minigrid::GridEnvs>(setup);
}

}  // namespace envbatch::ENVBATCH_ISA
