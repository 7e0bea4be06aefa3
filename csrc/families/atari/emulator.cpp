#include "families/atari/emulator.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "families/atari/colours.hpp"
#include "families/atari/games/game.hpp"
#include "families/atari/joystick.hpp"

namespace envbatch::ENVBATCH_ISA {
namespace atari {
namespace {

static_assert(Emulator::kRamBytes == sizeof(Ram) && Emulator::kActions == kActionCount);

// What the copies of an emulator share.
struct LoadedGame {
  explicit LoadedGame(const EmulatorOptions& options)
      : setup({options.game,
               {options.rom.begin(), options.rom.end()},
               options.mode,
               options.difficulty,
               options.repeat_action_probability,
               options.max_episode_frames}),
        first_mode(options.mode.value_or(setup.facts().modes[0])),
        colours(setup.facts().pal),
        greys(palette_greys(setup.facts().pal, GreyFormula::kAle)) {}

  GameSetup setup;
  int first_mode;
  Colours colours;
  Lookup greys;
};

class GameEmulator final : public Emulator, public std::enable_shared_from_this<GameEmulator> {
 public:
  explicit GameEmulator(const EmulatorOptions& options)
      : loaded_(std::make_shared<LoadedGame>(options)),
        game_(loaded_->setup),
        mode_(loaded_->first_mode) {
    game_.load_and_reset(0);
  }

  atari::Game& game() { return game_; }

  std::shared_ptr<Emulator> copy() const override { return std::make_shared<GameEmulator>(*this); }

  void load(std::uint32_t seed, bool and_reset) override {
    mode_ = loaded_->first_mode;
    and_reset ? game_.load_and_reset(seed) : game_.load(seed);
  }
  void reset() override { game_.reset(mode_); }
  void set_mode(int mode) override { mode_ = among(loaded_->setup.facts().modes, mode); }
  void set_difficulty(int difficulty) override {
    game_.set_difficulty(among(loaded_->setup.facts().difficulties, difficulty));
  }
  std::int32_t act(std::size_t action, float strength) override {
    if (action >= kActions) throw std::invalid_argument("there is no such action");
    return game_.act(static_cast<Action>(action), strength, /*seen=*/true);
  }

  int mode() const override { return mode_; }
  int difficulty() const override { return game_.difficulty(); }
  bool terminated() const override { return game_.terminated(); }
  bool truncated() const override { return game_.truncated(); }
  std::int32_t lives() const override { return game_.lives(); }
  std::int64_t frame_number() const override { return game_.frame_number(); }
  std::int64_t episode_frame_number() const override { return game_.episode_frame_number(); }
  std::uint8_t* ram() override { return game_.ram().data(); }
  const std::uint8_t* screen() override { return game_.screen(); }
  std::size_t pixels() const override { return rows() * kScreenWidth; }
  std::size_t rows() const { return loaded_->setup.facts().rows; }

  void draw(bool is_grey, std::uint8_t* out) override {
    const std::uint8_t* const indices = game_.screen();
    if (is_grey) return loaded_->greys.brightest(indices, indices, {rows(), kScreenWidth}, out);
    loaded_->colours.paint(indices, rows(), out);
  }

  std::string save(const std::vector<std::string>& left_out) override {
    std::string state;
    for (const Field& field : fields_of(game_, left_out)) {
      state.append(reinterpret_cast<const char*>(field.first), field.column.row_bytes());
    }
    return state;
  }

  void restore(const std::string& state, const std::vector<std::string>& left_out) override {
    const auto restored = std::make_unique<atari::Game>(game_);
    std::size_t offset = 0;
    for (const Field& field : fields_of(*restored, left_out)) {
      const std::size_t bytes = field.column.row_bytes();
      if (offset + bytes <= state.size()) std::memcpy(field.first, &state[offset], bytes);
      offset += bytes;
    }
    if (offset != state.size()) throw std::invalid_argument("it has the wrong size");
    if (const char* fault = restored->fault()) throw std::invalid_argument(fault);
    restored->refresh();
    game_ = *restored;
  }

  std::shared_ptr<single::Layer> layer(std::shared_ptr<single::Chain> chain,
                                       const AtariEnvOptions& options) override;

 private:
  static int among(const std::vector<int>& choices, int choice) {
    if (std::find(choices.begin(), choices.end(), choice) != choices.end()) return choice;
    throw std::invalid_argument("the game has no such mode or difficulty");
  }

  static std::vector<Field> fields_of(atari::Game& game, const std::vector<std::string>& left_out) {
    std::vector<Field> fields;
    game.settle();
    game.list({fields, 0});
    const auto is_left_out = [&](const Field& field) {
      return std::find(left_out.begin(), left_out.end(), field.column.name) != left_out.end();
    };
    fields.erase(std::remove_if(fields.begin(), fields.end(), is_left_out), fields.end());
    return fields;
  }

  std::shared_ptr<const LoadedGame> loaded_;
  atari::Game game_;
  int mode_;
};

class EnvLayer final : public single::Layer {
 public:
  EnvLayer(std::shared_ptr<single::Chain> chain, std::shared_ptr<GameEmulator> emulator,
           const AtariEnvOptions& options)
      : Layer(std::move(chain), form_of(options.observation, emulator->rows())),
        emulator_(std::move(emulator)),
        options_(options) {
    const auto is_known = [](int action) { return action >= 0 && action < kActionCount; };
    const bool has_its_actions =
        options.threshold ? chain_->actions.width == 3 : chain_->actions.is_discrete();
    if (!has_its_actions ||
        !std::all_of(options.actions.begin(), options.actions.end(), is_known) ||
        options.least_skip >= options.skip_end) {
      throw std::invalid_argument("its actions or its frame skip are out of range");
    }
  }

  bool can_step(const single::Action& action) const override {
    if (options_.threshold) return action.values && !action.is_wide;
    return static_cast<std::uint64_t>(action.choice) < options_.actions.size();
  }
  bool can_reset() const override { return true; }

  single::Outcome step(const single::Action& action, bool is_seen) override {
    const double* values = action.values;
    const Action move = options_.threshold
                            ? nearest_action(values[0], values[1], values[2], *options_.threshold)
                            : static_cast<Action>(options_.actions[action.choice]);
    const float strength = options_.threshold ? values[0] : 1;
    const bool shows_screen = is_seen && options_.observation != AtariEnvOptions::kRam;
    atari::Game& game = emulator_->game();
    double reward = 0;
    for (auto left = chain_->generator.draws().between(options_.least_skip, options_.skip_end);
         left > 0; --left) {
      reward += game.act(move, strength, shows_screen && left == 1);
    }
    report(single::Info::kStep);
    return {{reward}, game.terminated(), game.truncated()};
  }

  void reset() override {
    emulator_->reset();
    report(single::Info::kReset);
  }

  void observe(void* out) override {
    if (options_.observation == AtariEnvOptions::kRam) {
      std::memcpy(out, emulator_->ram(), sizeof(Ram));
      return;
    }
    emulator_->draw(options_.observation == AtariEnvOptions::kGrayscale,
                    static_cast<std::uint8_t*>(out));
  }

  double nanoseconds() const override { return 25'000.0 * options_.least_skip; }
  single::Game* game() override { return emulator_.get(); }
  const void* shared_memory() const override { return emulator_.get(); }

 private:
  static single::Form form_of(AtariEnvOptions::Observation observation, std::size_t rows) {
    single::Form form{type_of<std::uint8_t>(), {rows, kScreenWidth}};
    if (observation == AtariEnvOptions::kRgb) form.shape.push_back(3);
    if (observation == AtariEnvOptions::kRam) form.shape = {sizeof(Ram)};
    return form;
  }

  void report(single::Info::Source source) {
    const atari::Game& game = emulator_->game();
    chain_->info.begin(source);
    chain_->info.values = {static_cast<double>(game.lives()),
                           static_cast<double>(game.episode_frame_number()),
                           static_cast<double>(game.frame_number())};
  }

  const std::shared_ptr<GameEmulator> emulator_;
  const AtariEnvOptions options_;
};

std::shared_ptr<single::Layer> GameEmulator::layer(std::shared_ptr<single::Chain> chain,
                                                   const AtariEnvOptions& options) {
  return std::make_shared<EnvLayer>(std::move(chain), shared_from_this(), options);
}

}  // namespace
}  // namespace atari

std::shared_ptr<Emulator> make_emulator(const EmulatorOptions& options) {
  return std::make_shared<atari::GameEmulator>(options);
}

}  // namespace envbatch::ENVBATCH_ISA
