// The half of the TIA that makes the picture: it plays a list of writes, and gives the collisions
// and, if wanted, the pixels.
#pragma once

#include <cstdint>

#include "sim/atari2600/beam_state.hpp"
#include "sim/atari2600/display.hpp"
#include "sim/atari2600/object_masks.hpp"
#include "sim/atari2600/tia_registers.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

class Painter;

// Works a line at a time. A write only changes the rest of the line in its object's mask, and
// collisions and pixels are worked out from the masks when the line ends.
//
// Wherever `screen` is null, no pixels are made. It must be the same throughout a frame.
class Beam {
 public:
  Beam(const BeamState& state, const Display& display);

  // `cycles` is how far the start of line 0 moves.
  void start_frame(int cycles, bool colour_loss);

  void play(const Write* begin, const Write* end, std::uint8_t* screen);
  std::uint16_t collisions_at(int clock, std::uint8_t* screen);
  // Brings the state and the screen up to `clock`, or to the last write if that is later.
  void draw_to(int clock, std::uint8_t* screen);

  // How many of the screen's pixels draw_to() has reached in this frame.
  int pixels_drawn() const { return row_start_ + painted_; }

  BeamState& state() { return state_; }
  const BeamState& state() const { return state_; }

 private:
  void find_line();
  unsigned pixel_at(int clock) const;
  unsigned move_to(int clock, std::uint8_t* screen);
  bool repeats_last_line() const;
  template <bool Paints> void finish_line(std::uint8_t* screen);
  void change_at_line_end();

  void collide(unsigned x);
  Painter painter() const;
  void paint_to(unsigned x, std::uint8_t* screen);
  void paint_before_change(const LineMask& affected, unsigned x, std::uint8_t* screen);
  void paint_before_colour(unsigned address, unsigned x, std::uint8_t* screen);

  template <bool Paints> void play_all(const Write* begin, const Write* end, std::uint8_t* screen);
  // These give whether the picture or the collisions may differ from here on.
  template <bool Paints> bool apply(Write write, unsigned x, std::uint8_t* screen);
  bool set_size(int player, unsigned value, unsigned x);
  bool set_playfield_control(Write write, unsigned x, std::uint8_t* screen);
  bool move_objects(unsigned cycle, unsigned x);

  void reset_player(int player, unsigned cycle, std::uint8_t* screen);
  void put_missile_or_ball(int object, int position, unsigned x);
  void reset_missile_or_ball(int object, unsigned cycle, unsigned x);
  void lock_missile(int player, unsigned value, unsigned x);

  BeamState state_;

  // The line being drawn: the clock at its end, where its row starts, and how much of it is done.
  int line_end_;
  int row_start_;
  unsigned collided_, painted_;
  bool has_bar_, next_has_bar_;
  bool changes_at_end_;

  // The clock of the last change that shows, and what the last line had under its bar.
  int changed_at_;
  std::uint64_t under_bar_ = 0;

  Display display_;
  ObjectMasks masks_;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
