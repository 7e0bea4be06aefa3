// An env's observations: which screens it takes, what it keeps of them, and its stack of frames.
#pragma once

#include <cstddef>
#include <cstdint>

#include "families/atari/frame_maker.hpp"
#include "families/atari/games/game.hpp"
#include "families/atari/options.hpp"
#include "transforms/frame_stack.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// What one env remembers of what it has seen, in memory of the sizes that its Observer asks for.
struct ObservationMemory {
  std::uint8_t* stack = nullptr;
  std::uint8_t* kept = nullptr;  // screens or a picture, for a step that ends early
  std::uint32_t newest = 0;
};

// The screens that were taken during one step, of its last frame and of the one before.
struct StepScreens {
  const std::uint8_t* earlier = nullptr;
  const std::uint8_t* later = nullptr;
};

// It never changes, so threads may use it at once.
class Observer {
 public:
  Observer(const Options& options, const GameFacts& facts);

  Column column() const { return stack_.column(); }
  std::size_t stack_bytes() const { return is_live_ ? 0 : stack_.frames() * stack_.frame_bytes(); }
  std::size_t kept_bytes() const;
  bool accepts(const ObservationMemory& memory) const { return memory.newest < stack_.frames(); }

  // Whether to take the screen after a frame of a step that has this many more to come.
  bool wants(std::uint32_t frames_left) const { return frames_left < screens_a_step_; }
  void take(Game& game, std::uint32_t frames_left, ObservationMemory& memory,
            StepScreens& screens) const;

  // Makes room for a new frame, which the next of the two calls below fills.
  void advance_stack(ObservationMemory& memory) const {
    memory.newest = (memory.newest + 1) % stack_.frames();
  }
  void show_step(Game& game, StepScreens screens, ObservationMemory& memory) const;
  void show_screen(Game& game, ObservationMemory& memory) const;
  // Forgets all frames but the newest.
  void start_stack(ObservationMemory& memory) const;
  // Forgets what is kept for a step that ends early.
  void clear(ObservationMemory& memory) const;

  // `row` is one row of column().
  void observe(Game& game, const ObservationMemory& memory, void* row) const;
  void render(Game& game, std::uint8_t* image) const { frame_maker_.render(game.screen(), image); }

 private:
  std::uint8_t* frame(const ObservationMemory& memory, std::size_t age = 0) const;

  FrameMaker frame_maker_;
  FrameStack stack_;
  bool shows_ram_;
  std::uint32_t screens_a_step_;
  LastPicture last_picture_;
  // An observation of nothing but the game as it is now needs no memory.
  bool is_live_;
  bool pads_with_zeros_;
  bool starts_with_both_screens_;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
