// Chooses a game's mode as a player would: by working the switches until the game shows it.
#pragma once

#include "families/atari/games/game.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

class ModeSelector {
 public:
  explicit ModeSelector(Game& game) : game_(game), memory_(game.memory()) {}

  // Throws std::runtime_error if the game does not get there.
  void select_mode();

 private:
  void select_in_adventure();
  void select_in_double_dunk();
  void select_in_video_cube();
  template <class Done, class Attempt> void repeat_until(Done done, Attempt attempt);

  Game& game_;
  const Memory memory_;  // a view, which follows the game
};

}  // namespace envbatch::ENVBATCH_ISA::atari
