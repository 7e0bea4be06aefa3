// A game as an agent meets it: how it starts, what a step plays, and when an episode ends.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "atari/game.hpp"
#include "core/envs.hpp"
#include "core/mt19937.hpp"
#include "envs/atari/camera.hpp"
#include "envs/atari/options.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// One env.
struct Player {
  explicit Player(const GameSetup& setup) : game(setup) {}
  void list(FieldList fields);

  Game game;
  Film film;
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
  const Camera& camera() const { return camera_; }
  // What each of the agent's choices does.
  const std::vector<Action>& actions() const { return actions_; }
  // For a batch whose other games have all the actions. Those that this one lacks do nothing.
  void offer_all_actions();

  void seed(Player& player, const std::uint32_t* words, std::size_t count, Pcg64& generator) const;
  void start_game(Player& player, Pcg64& generator) const;
  // False if the game ended on the way, and a new one has started.
  bool start_life(Player& player, Pcg64& generator) const;
  Outcome step(Player& player, Move move, bool is_out_of_time, Pcg64& generator) const;
  const char* fault(const Player& player) const;

 private:
  friend class Opening;

  struct Played {
    std::int64_t reward = 0;
    bool lost_life = false;
    Shots shots;
  };

  // A step's frames. Only the agent's own count towards its cap and can be cut short by a life.
  Played play(Player& player, Move move, bool by_agent, Pcg64& generator) const;
  bool is_capped(const Player& player) const;
  bool has_lost_life(Player& player) const;

  Options options_;
  GameSetup setup_;
  Camera camera_;
  std::vector<Action> actions_;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
