// The half of the TIA that makes the picture: it plays a list of writes, and gives the collisions
// and, if wanted, the pixels.
#pragma once

#include <array>
#include <cstdint>

#include "atari/display.hpp"
#include "atari/line_mask.hpp"
#include "atari/tia_registers.hpp"
#include "core/field.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// In the order of their RES and HM registers.
enum Object { kPlayer0, kPlayer1, kMissile0, kMissile1, kBall, kPlayfield };

struct BeamState {
  // Those that act by being written, and those for sound, stay 0.
  std::array<std::uint8_t, kRESMP1 + 1> registers{};
  // What GRP0, GRP1 and ENABL show under vertical delay.
  std::array<std::uint8_t, 3> delayed{};
  std::array<std::uint8_t, 5> positions{};
  std::array<std::uint8_t, 2> first_copy_hidden{};
  std::uint8_t playfield_reflected = false;
  std::uint8_t bar_pending = false;
  std::uint8_t colour_loss = false;
  // The starfield moves missile 0 on every line, in a round of four steps.
  std::uint8_t starfield = false;
  std::uint8_t star_step = 0;
  std::uint8_t star_distorted = false;
  // Bits 2n and 2n + 1 are bits 6 and 7 of collision register n.
  std::uint16_t collisions = 0;
  std::int32_t first_line = 0;
  // Both count from the start of line 0.
  std::int32_t clock = 0;
  std::int32_t hmove_cycle = -kLineCycles;

  void list(FieldList fields);
  const char* fault() const;
};

// Works a line at a time. A write only changes the rest of the line in its object's mask, and
// collisions and pixels are worked out from the masks when the line ends.
//
// Wherever `screen` is null, no pixels are made.
class Beam {
 public:
  Beam(const BeamState& state, const Display& display);

  // `cycles` is how far the start of line 0 moves.
  void start_frame(std::int64_t cycles, bool colour_loss);

  void play(const Write* begin, const Write* end, std::uint8_t* screen);
  std::uint16_t collisions_at(int clock, std::uint8_t* screen);
  // Brings the state and the screen up to `clock`, or to the last write if that is later.
  void draw_to(int clock, std::uint8_t* screen);

  // How many of the screen's pixels this frame has reached.
  int pixels_drawn() const;

  BeamState& state() { return state_; }
  const BeamState& state() const { return state_; }

 private:
  static constexpr int kObjects = 6;

  void find_line();
  int move_to(int clock, std::uint8_t* screen);
  void finish_lines(std::uint8_t* screen);
  bool changes_at_line_end() const;
  void change_at_line_end();

  void apply(Write write, int x, std::uint8_t* screen);
  void reset_player(int player, unsigned cycle, std::uint8_t* screen);
  void reset_missile_or_ball(int object, unsigned cycle, int x);
  void lock_missile(int player, unsigned value, int x);
  void move_objects(unsigned cycle, int x, std::uint8_t* screen);

  unsigned shown(int object) const;
  void place(int object, int x);
  void show(int object, int x);

  void flush(int x, std::uint8_t* screen);
  void collide(int x);
  void paint(int x, std::uint8_t* screen);

  BeamState state_;
  Display display_;

  // The line being drawn: the clock at its end, where its row starts, and how much of it is done.
  int line_end_;
  int row_start_;
  int collided_;
  int painted_;

  std::array<LineMask, kObjects - 1> outlines_;
  // What each object covers by the registers as they are now, and what it covers on this line.
  std::array<LineMask, kObjects> steady_;
  std::array<LineMask, kObjects> line_;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
