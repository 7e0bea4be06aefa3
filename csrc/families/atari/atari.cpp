// Atari games for the batch. Env i plays game i modulo the number of games.
#include <algorithm>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>

#include "core/aligned.hpp"
#include "core/envs.hpp"
#include "families/atari/joystick.hpp"
#include "families/atari/pipeline.hpp"

namespace envbatch::ENVBATCH_ISA {
namespace atari {
namespace {

using Pipelines = std::vector<std::unique_ptr<Pipeline>>;

constexpr std::size_t kContinuousWidth = 3;
enum View : std::size_t { kImage, kRows, kRam, kLives, kActions };

void require_same_spaces(const Pipeline& one, const Pipeline& other) {
  const auto refuse = [&](std::size_t ours, std::size_t theirs, const char* unit, const char* fix) {
    throw std::invalid_argument(one.options().game.name + " has " + std::to_string(ours) + unit +
                                " and " + other.options().game.name + " has " +
                                std::to_string(theirs) + ", so they cannot share a batch. " + fix);
  };
  if (one.actions().size() != other.actions().size()) {
    refuse(one.actions().size(), other.actions().size(), " actions",
           "Pass full_action_space=True.");
  }
  if (one.observer().column().row_bytes() != other.observer().column().row_bytes()) {
    refuse(one.setup().facts().rows, other.setup().facts().rows, " rows",
           "Pass img_height, or a preset that resizes.");
  }
}

Pipelines make_pipelines(const Setup& setup) {
  Pipelines pipelines;
  bool any_has_all = false;
  do {
    pipelines.push_back(std::make_unique<Pipeline>(Options(setup, pipelines.size())));
    any_has_all |= pipelines.back()->actions().size() == kActionCount;
  } while (pipelines.size() < setup.tables.at("identity").size());

  for (const auto& pipeline : pipelines) {
    if (any_has_all && pipeline->options().full_action_space) pipeline->offer_all_actions();
    require_same_spaces(*pipelines[0], *pipeline);
  }
  return pipelines;
}

// The same number of bytes for each env, starting on a cache line.
class Rows {
 public:
  Rows(const Pipelines& pipelines, std::size_t (Observer::*bytes)() const, std::size_t size) {
    for (const auto& each : pipelines) bytes_ = std::max(bytes_, (each->observer().*bytes)());
    stride_ = (bytes_ + kCacheLine - 1) / kCacheLine * kCacheLine;
    memory_.resize(stride_ * size);
  }

  std::uint8_t* of(std::size_t env) { return memory_.data() + env * stride_; }

  void list(const char* name, std::vector<Field>& fields) {
    if (bytes_ == 0) return;
    fields.push_back(
        {column<std::uint8_t>(name, {bytes_}), reinterpret_cast<std::byte*>(of(0)), stride_});
  }

 private:
  std::size_t bytes_ = 0, stride_;
  AlignedVector<std::uint8_t> memory_;
};

class AtariEnvs final : public Envs {
 public:
  explicit AtariEnvs(const Setup& setup)
      : pipelines_(make_pipelines(setup)),
        options_(pipelines_[0]->options()),
        observation_bytes_(pipelines_[0]->observer().column().row_bytes()),
        stacks_(pipelines_, &Observer::stack_bytes, setup.size),
        kept_(pipelines_, &Observer::kept_bytes, setup.size) {
    states_.reserve(setup.size);
    for (std::size_t env = 0; env < setup.size; ++env) {
      EnvState& state = states_.emplace_back(pipeline(env).setup());
      state.memory = {stacks_.of(env), kept_.of(env)};
      state.identity = pipeline(env).options().identity;
    }
  }

  Description describe() const override {
    const auto counter =
        options_.conventions.narrow_infos ? column<std::int32_t> : column<std::int64_t>;
    std::vector<Column> infos{counter("lives", {}), counter("episode_frame_number", {}),
                              counter("frame_number", {})};
    if (options_.score_info) {
      infos.insert(infos.end(), {column<std::int64_t>("score"), column<bool>("game_over")});
    }
    if (options_.ram_info) infos.push_back(column<std::uint8_t>("ram", {sizeof(Ram)}));
    return {options_.continuous ? ActionSpace::continuous(kContinuousWidth)
                                : ActionSpace::discrete(pipelines_[0]->actions().size()),
            {pipelines_[0]->observer().column()},
            infos,
            /*reset_options=*/{},
            /*step_nanoseconds=*/25'000.0 * options_.least_skip,
            /*has_endings=*/true,
            {column<std::uint8_t>("image", {kMaxScreenRows, kScreenWidth, 3}),
             column<std::int32_t>("rows"), column<std::uint8_t>("ram", {sizeof(Ram)}),
             column<std::int32_t>("lives"), column<std::int8_t>("actions", {kActionCount})}};
  }

  void seed(std::size_t env, const std::uint32_t* words, std::size_t count,
            Pcg64& generator) override {
    pipeline(env).seed(states_[env], words, count, generator);
  }

  void reset(EnvSet block, const double*, Pcg64* generators, Outputs outputs) override {
    block.for_each([&](std::size_t env) {
      pipeline(env).start_game(states_[env], generators[env]);
      write_outputs(env, outputs);
    });
  }

  bool autoreset(std::size_t env, Pcg64& generator, Outputs outputs) override {
    EnvState& state = states_[env];
    bool same_game = false;
    if (state.is_over || state.is_newly_seeded) {
      pipeline(env).start_game(state, generator);
    } else {
      same_game = pipeline(env).start_life(state, generator);
    }
    write_outputs(env, outputs);
    return same_game;
  }

  void step(EnvSet block, const StepArrays& arrays) override {
    Subset(block, arrays.phases, kRunning).envs().for_each([&](std::size_t env) {
      const Pipeline::Outcome outcome =
          pipeline(env).step(states_[env], move_of(env, arrays.actions),
                             arrays.runs_out_of_time(env), arrays.generators[env]);
      arrays.rewards[env] = static_cast<double>(outcome.reward);
      arrays.terminated[env] = outcome.endings;
      write_outputs(env, arrays.outputs);
    });
  }

  void observe(EnvSet block, Outputs outputs) override {
    block.for_each([&](std::size_t env) { write_outputs(env, outputs); });
  }

  void view(std::size_t index, std::size_t env, void* row) override {
    Game& game = states_[env].game;
    switch (index) {
      case kImage:
        std::memset(row, 0, 3 * kMostScreenBytes);
        pipeline(env).observer().render(game, static_cast<std::uint8_t*>(row));
        break;
      case kRows: *static_cast<std::int32_t*>(row) = game.rows(); break;
      case kRam: std::memcpy(row, game.ram().data(), sizeof(Ram)); break;
      case kLives: *static_cast<std::int32_t*>(row) = game.lives(); break;
      case kActions:
        std::memset(row, -1, kActionCount);
        std::memcpy(row, pipeline(env).actions().data(), pipeline(env).actions().size());
    }
  }

  std::vector<Field> fields() override {
    std::vector<Field> fields;
    states_[0].list({fields, sizeof(EnvState)});
    stacks_.list("frame_stack", fields);
    kept_.list("kept_screens", fields);
    return fields;
  }

  const char* fault(std::size_t env) const override { return pipeline(env).fault(states_[env]); }
  void settle(std::size_t env) override { states_[env].game.settle(); }
  void refresh(std::size_t env) override { states_[env].game.refresh(); }

 private:
  const Pipeline& pipeline(std::size_t env) const { return *pipelines_[env % pipelines_.size()]; }

  Pipeline::Move move_of(std::size_t env, Actions actions) const {
    if (!options_.continuous) return {pipeline(env).actions()[actions.discrete[env]]};
    const float* action = actions.continuous + env * kContinuousWidth;
    const float threshold = pipeline(env).options().continuous_threshold;
    return {nearest_action(action[0], action[1], action[2], threshold), action[0]};
  }

  void write_outputs(std::size_t env, Outputs outputs) {
    EnvState& state = states_[env];
    Game& game = state.game;
    std::size_t next = 0;
    pipeline(env).observer().observe(game, state.memory,
                                     outputs.column<std::byte>(next++) + env * observation_bytes_);
    for (const std::int64_t count :
         {std::int64_t{game.lives()}, game.episode_frame_number(), game.frame_number()}) {
      if (options_.conventions.narrow_infos) {
        outputs.column<std::int32_t>(next++)[env] = static_cast<std::int32_t>(count);
      } else {
        outputs.column<std::int64_t>(next++)[env] = count;
      }
    }
    if (options_.score_info) {
      outputs.column<std::int64_t>(next++)[env] = static_cast<std::int64_t>(state.score);
      outputs.column<bool>(next++)[env] = state.is_over != 0;
    }
    if (options_.ram_info) outputs.column<Ram>(next)[env] = game.ram();
  }

  const Pipelines pipelines_;
  // The first game's, which set the spaces and infos of all.
  const Options& options_;
  const std::size_t observation_bytes_;
  Rows stacks_, kept_;
  AlignedVector<EnvState> states_;
};

}  // namespace
}  // namespace atari

std::unique_ptr<Envs> make_atari(const Setup& setup) {
  return std::make_unique<atari::AtariEnvs>(setup);
}

}  // namespace envbatch::ENVBATCH_ISA
