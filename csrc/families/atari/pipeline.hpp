// A game as an agent meets it: how it starts, what a step plays, and when an episode ends.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/envs.hpp"
#include "core/mt19937.hpp"
#include "families/atari/games/game.hpp"
#include "families/atari/observer.hpp"
#include "families/atari/options.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// One env.
struct EnvState {
  explicit EnvState(const GameSetup& setup) : game(setup) {}
  void list(FieldList fields);

  Game game;
  ObservationMemory memory;
  Mt19937 noop_random;
  std::uint32_t identity = 0;
  // From the last seed. They take effect at the next reset, if `is_newly_seeded`.
  std::uint32_t game_seed = 0;
  std::uint32_t generator_seed = 0;
  std::uint8_t is_newly_seeded = true;
  // The game has ended or run out of time, which a lost life does not do.
  std::uint8_t is_over = false;
  std::int32_t lives = 0;  // when they were last looked at
  // Since the game began. Unsigned, so that no value in a snapshot can overflow.
  std::uint64_t score = 0;
  std::uint64_t agent_frames = 0;
};

// What the envs of one game share. It never changes, so threads may use it at once.
class Pipeline {
 public:
  struct Move {
    Action action;
    float strength = 1;
  };
  struct Outcome {
    std::int64_t reward;
    std::uint8_t endings;
  };

  explicit Pipeline(Options options);

  const Options& options() const { return options_; }
  const GameSetup& setup() const { return setup_; }
  const Observer& observer() const { return observer_; }
  // What each of the agent's choices does.
  const std::vector<Action>& actions() const { return actions_; }
  // For a batch whose other games have all the actions. Those that this one lacks do nothing.
  void offer_all_actions();

  void seed(EnvState& state, const std::uint32_t* words, std::size_t count, Pcg64& generator) const;
  void start_game(EnvState& state, Pcg64& generator) const;
  // False if the game ended on the way, and a new one has started.
  bool start_life(EnvState& state, Pcg64& generator) const;
  Outcome step(EnvState& state, Move move, bool is_out_of_time, Pcg64& generator) const;
  const char* fault(const EnvState& state) const;

 private:
  friend class EpisodeStart;

  struct Played {
    std::int64_t reward = 0;
    bool lost_life = false;
    StepScreens screens;
  };

  // A step's frames. Only the agent's own count towards its cap and can be cut short by a life.
  Played play(EnvState& state, Move move, bool by_agent, Pcg64& generator) const;
  bool is_capped(const EnvState& state) const;
  bool has_lost_life(EnvState& state) const;

  Options options_;
  GameSetup setup_;
  Observer observer_;
  std::vector<Action> actions_;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
