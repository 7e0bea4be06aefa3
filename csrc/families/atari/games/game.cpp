#include "families/atari/games/game.hpp"

#include <algorithm>

#include "families/atari/games/mode_selector.hpp"

namespace envbatch::ENVBATCH_ISA::atari {
namespace {

constexpr std::uint32_t kHardwareSeed = 4753849;
constexpr std::uint16_t kWarmUpFrames = 60;

// In SWCHB.
constexpr std::uint8_t kResetSwitch = 1;
constexpr std::uint8_t kSelectSwitch = 2;
constexpr int kDifficultyShift = 6;

}  // namespace

Game::Game(const GameSetup& setup)
    : setup_(&setup),
      console_(setup.cartridge_, {rules().display, rules().controls.ports}),
      mode_(setup.mode_) {}

void Game::load_and_reset(std::uint32_t seed) {
  *this = *setup_->shared_start_;
  // Draws on the way there changed nothing, but they did use up numbers.
  const std::uint64_t draws = sticky_random_.draws;
  sticky_random_.seed(seed);
  while (sticky_random_.draws < draws) sticky_random_.next();
  for (std::size_t stage = setup_->shared_stages_; stage < kStages; ++stage) advance_to(stage);
}

void Game::load(std::uint32_t seed) {
  *this = Game(*setup_);
  advance_to(kPoweredOn);
  sticky_random_.seed(seed);
  advance_to(kLoaded);
}

void Game::reset() { start_episode(setup_->mode_, setup_->difficulty_); }

void Game::advance_to(std::size_t stage) {
  if (stage == kPoweredOn) power_on();
  if (stage == kLoaded) {
    start_episode(setup_->facts_.modes[0], 0);
    // A mode waits for the next reset, but the difficulty is a pair of switches.
    difficulty_ = static_cast<std::uint8_t>(setup_->difficulty_);
  }
  if (stage == kLoadedAndReset) reset();
}

void Game::power_on() {
  sticky_random_.seed(0);
  hardware_random_.seed(kHardwareSeed);
  for (std::uint8_t& byte : console_.ram())
    byte = static_cast<std::uint8_t>(hardware_random_.next());
  hardware_random_.next();

  // ALE watches the game as NTSC for a while to learn its format. The table knows the answer, but
  // these frames leave their mark on RAM.
  const Properties properties = console_.properties();
  Properties as_ntsc = properties;
  if (pal()) as_ntsc.display = {};
  console_.set_properties(as_ntsc);
  reset_console();
  Inputs untouched;
  untouched.swchb |= rules().difficulty_at_power_on << kDifficultyShift;
  for (int frame = 0; frame < kWarmUpFrames; ++frame) console_.run_frame(untouched, false);
  console_.set_properties(properties);
  reset_console();
}

void Game::reset_console() {
  ResetDraws draws;
  draws.timer = static_cast<std::uint8_t>(25 + hardware_random_.next() % 75);
  if (setup_->cartridge_.has_superchip()) {
    for (std::uint8_t& byte : draws.superchip)
      byte = static_cast<std::uint8_t>(hardware_random_.next());
  }
  console_.reset(draws);
}

void Game::start_episode(int mode, int difficulty) {
  mode_ = mode;
  difficulty_ = static_cast<std::uint8_t>(difficulty);
  episode_frames_ = 0;
  paddle_ = rules().controls.paddle_centre();
  reset_console();
  perform(hold(kNoop, kWarmUpFrames));
  perform(press_reset());
  status_ = rules().initial_status();
  ModeSelector(*this).select_mode();
  perform(press_reset());
  for (const ScriptedInput& input : rules().start) perform(input);
}

std::int32_t Game::act(Action action, float strength, bool seen) {
  const bool accepted = sticky_random_.next() * 0x1p-32 >= setup_->repeat_action_probability_;
  sticky_random_.next();  // for a second player, who never moves
  seed_mattered_ |= action != action_ && setup_->repeat_action_probability_ > 0;
  if (accepted) {
    action_ = rules().legal_actions.has(action) ? action : kNoop;
    paddle_turn_ = paddle_turn(strength);
  }
  if (terminated() || truncated()) return 0;

  run_scored_frame(apply(static_cast<Action>(action_), paddle_turn_), seen);
  count_frame();
  return status_.reward;
}

void Game::perform(ScriptedInput input) {
  for (int frame = 0; frame < input.frames; ++frame) {
    if (input.kind == ScriptedInput::kPlay) {
      act(input.action, 1, false);
      continue;
    }
    Inputs inputs = apply(input.action, kPaddleTurn);
    if (input.kind == ScriptedInput::kTapSelect) {
      inputs.swchb ^= kSelectSwitch;
      console_.run_frame(inputs, false);
      continue;
    }
    if (input.kind == ScriptedInput::kPressReset) {
      inputs.swchb ^= kResetSwitch;
      action_ = kNoop;
    }
    run_scored_frame(inputs, false);
  }
  if (input.kind == ScriptedInput::kTapSelect) {
    perform(hold(kNoop));
    count_frame();
  }
}

Inputs Game::apply(Action action, std::int32_t turn) {
  paddle_ = rules().controls.turned(paddle_, action, turn);
  Inputs inputs = rules().controls.inputs(action, paddle_);
  inputs.swchb |= difficulty_ << kDifficultyShift;
  return inputs;
}

void Game::run_scored_frame(const Inputs& inputs, bool seen) {
  console_.run_frame(inputs, seen);
  rules().update(memory(), status_);
}

void Game::count_frame() {
  ++frames_;
  ++episode_frames_;
}

void Game::list(FieldList fields) {
  console_.list(fields);
  hardware_random_.list(fields, "hardware_random");
  sticky_random_.list(fields, "sticky_random");
  fields.add("score", status_.score);
  fields.add("last_reward", status_.reward);
  fields.add("lives", status_.lives);
  fields.add("game_over", status_.ended);
  fields.add("rule_notes", status_.notes);
  fields.add("frame_number", frames_);
  fields.add("episode_frame_number", episode_frames_);
  fields.add("episode_mode", mode_);
  fields.add("episode_difficulty", difficulty_);
  fields.add("paddle", paddle_);
  fields.add("paddle_turn", paddle_turn_);
  fields.add("sticky_action", action_);
}

const char* Game::fault() const {
  if (!rules().legal_actions.has(action_)) return "the sticky action is not one of the game's";
  const std::vector<int>& modes = setup_->facts_.modes;
  if (std::find(modes.begin(), modes.end(), mode_) == modes.end()) return "there is no such mode";
  if (difficulty_ > 3) return "there is no such difficulty";
  if (frame_number() < 0 || episode_frame_number() < 0) return "a frame number is out of range";
  return console_.fault();
}

}  // namespace envbatch::ENVBATCH_ISA::atari
