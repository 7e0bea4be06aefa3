// A game as the Arcade Learning Environment (ALE) presents it: a console that has been started in
// some mode, with sticky actions, rewards, lives and an end.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/mt19937.hpp"
#include "families/atari/games/action.hpp"
#include "families/atari/games/rules.hpp"
#include "sim/atari2600/console.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// What is known of a game without its ROM. The lists are in ALE's order.
struct GameFacts {
  std::vector<Action> minimal_actions;
  std::vector<Action> legal_actions;
  std::vector<int> modes;  // the default first
  std::vector<int> difficulties;
  int rows;
  bool pal;
};

// The names are those of ale-py's ROM files, such as "ms_pacman".
std::vector<std::string> game_names();
// Throws std::invalid_argument for an unknown name.
GameFacts game_facts(std::string_view name);

struct GameOptions {
  std::string name;
  std::vector<std::uint8_t> rom;
  std::optional<int> mode;
  std::optional<int> difficulty;
  double repeat_action_probability = 0.25;
  std::int64_t max_episode_frames = 0;  // no limit unless positive
};

class Game;

// What all the envs of one game share. It never changes, so threads may use it at once.
class GameSetup {
 public:
  // Throws std::invalid_argument for an unknown game, mode or difficulty, or a ROM that is unfit.
  explicit GameSetup(GameOptions options);
  GameSetup(const GameSetup&) = delete;
  GameSetup& operator=(const GameSetup&) = delete;
  ~GameSetup();

  const GameFacts& facts() const { return facts_; }

 private:
  friend class Game;

  const Rules& rules_;
  GameFacts facts_;
  Cartridge cartridge_;
  int mode_;
  int difficulty_;
  double repeat_action_probability_;
  std::int64_t max_episode_frames_;
  // A game after those stages of a seeded reset that are the same for every seed: power-on at
  // least.
  std::unique_ptr<const Game> shared_start_;
  std::size_t shared_stages_ = 0;
};

// One env's game. A copy is an independent game in the same state.
//
// The two calls that start an episode throw std::runtime_error if the game's menu never reaches
// the mode, which takes a wrong ROM or overwritten RAM.
class Game {
 public:
  // `setup` must outlive the game and its copies. load_and_reset() comes next.
  explicit Game(const GameSetup& setup);

  // ALE's loadROM with this `random_seed` and then reset(), as in Gymnasium's seeded reset.
  void load_and_reset(std::uint32_t seed);
  // The first half of that alone, which takes much longer.
  void load(std::uint32_t seed);
  // ALE's reset_game. The generators and frame_number() run on.
  void reset();
  // The same, after ALE's setMode. A difficulty, which is a pair of switches, applies at once.
  void reset(int mode) { start_episode(mode, difficulty_); }
  int difficulty() const { return difficulty_; }
  void set_difficulty(int difficulty) { difficulty_ = static_cast<std::uint8_t>(difficulty); }

  // Plays one frame, unless the episode is over, and gives its reward. `strength` scales a paddle's
  // movement. `seen` says whether screen() is likely to be called next; only speed depends on it.
  std::int32_t act(Action action, float strength, bool seen);

  bool terminated() const { return status_.ended; }
  bool truncated() const {
    return setup_->max_episode_frames_ > 0 && episode_frame_number() >= setup_->max_episode_frames_;
  }
  std::int32_t lives() const { return terminated() ? rules().final_lives : status_.lives; }
  std::int64_t frame_number() const { return static_cast<std::int64_t>(frames_); }
  std::int64_t episode_frame_number() const { return static_cast<std::int64_t>(episode_frames_); }

  const Ram& ram() const { return console_.ram(); }
  Ram& ram() { return console_.ram(); }
  // Palette indices, kScreenWidth for each row. Valid until the game changes.
  const std::uint8_t* screen() { return console_.screen(); }
  int rows() const { return console_.properties().display.rows; }
  bool pal() const { return console_.properties().display.pal; }

  // Snapshots, as for a Console.
  void list(FieldList fields);
  void settle() { console_.settle(); }
  const char* fault() const;
  void refresh() { console_.refresh(); }

 private:
  friend class GameSetup;
  friend class ModeSelector;

  const Rules& rules() const { return setup_->rules_; }
  Memory memory() const { return {console_.ram(), console_.superchip(), mode_}; }

  // The stages of a seeded reset, in order.
  enum : std::size_t { kPoweredOn, kLoaded, kLoadedAndReset, kStages };
  void advance_to(std::size_t stage);
  void power_on();
  void reset_console();
  void start_episode(int mode, int difficulty);

  void perform(ScriptedInput input);
  Inputs apply(Action action, std::int32_t turn);
  void run_scored_frame(const Inputs& inputs, bool seen);
  void count_frame();

  const GameSetup* setup_;
  Console console_;
  Mt19937 hardware_random_;
  Mt19937 sticky_random_;
  GameStatus status_;
  std::uint64_t frames_ = 0;
  std::uint64_t episode_frames_ = 0;
  std::int32_t mode_ = 0;
  std::int32_t paddle_ = 0;  // the resistance of the agent's
  // The last action that was accepted, and how far it turns a paddle.
  std::int32_t paddle_turn_ = 0;
  std::uint8_t action_ = kNoop;
  std::uint8_t difficulty_ = 0;
  // Whether other sticky draws could have led to another state. Only GameSetup asks.
  bool seed_mattered_ = false;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
