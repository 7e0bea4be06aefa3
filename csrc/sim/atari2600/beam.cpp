#include "sim/atari2600/beam.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "sim/atari2600/motion.hpp"
#include "sim/atari2600/painter.hpp"

namespace envbatch::ENVBATCH_ISA::atari {
namespace {

constexpr unsigned kBarWidth = 8;
constexpr int kNever = 1 << 30;

constexpr auto kDelays = [] {
  std::array<std::array<std::uint8_t, 4>, kRegisterAddresses> delays{};
  for (unsigned address = 0; address < kRegisterAddresses; ++address) {
    for (unsigned cycle = 0; cycle < 4; ++cycle)
      delays[address][cycle] = write_delay(address, cycle);
  }
  return delays;
}();

}  // namespace

Beam::Beam(const BeamState& state, const Display& display)
    : state_(state), display_(display), masks_(state) {
  find_line();
}

void Beam::start_frame(int cycles, bool colour_loss) {
  state_.hmove_cycle = std::max(state_.hmove_cycle - cycles, -kLineCycles);
  state_.colour_loss = colour_loss;
  state_.first_line = display_.first_line;
  state_.clock = 0;
  find_line();
  masks_.start_line();
}

// The pixel is 0 anywhere outside the screen.
ENVBATCH_INLINE unsigned Beam::pixel_at(int clock) const {
  return std::max(0, clock - line_end_ + kScreenWidth);
}

void Beam::find_line() {
  const int row =
      std::clamp((state_.clock - 1) / kLineClocks - state_.first_line, 0, display_.rows);
  row_start_ = row * kScreenWidth;
  line_end_ = row < display_.rows ? (state_.first_line + row + 1) * kLineClocks : kNever;
  collided_ = painted_ = pixel_at(state_.clock);
  has_bar_ = state_.bar_pending && painted_ < kBarWidth;
  next_has_bar_ = state_.bar_pending && !has_bar_;
  changes_at_end_ = true;
  changed_at_ = line_end_;
}

ENVBATCH_INLINE void Beam::collide(unsigned x) {
  if (!state_.registers[kVBLANK]) masks_.collide(pixels_between(collided_, x), state_.collisions);
  collided_ = x;
}

ENVBATCH_INLINE Painter Beam::painter() const {
  const auto& registers = state_.registers;
  const LineMask field = masks_[kPlayfield] | masks_[kBall];
  LineMask first = masks_[kPlayer0] | masks_[kMissile0];
  LineMask second = masks_[kPlayer1] | masks_[kMissile1];
  if (const unsigned mode = registers[kCTRLPF] & (kScore | kPriority)) {
    bool takes_players_colours = mode == kScore;
    if (mode == (kScore | kPriority)) {
      takes_players_colours =
          !(state_.shown(kPlayer0) | state_.shown(kPlayer1) | state_.shown(kMissile0) |
            state_.shown(kMissile1) | state_.shown(kBall));
    }
    if (takes_players_colours) {
      first = first | (masks_[kPlayfield] & ~LineMask(kPixelsFrom[kScreenWidth / 2]));
      second = second | masks_[kPlayfield];
    } else {
      first = first & ~field;
      second = second & ~field;
    }
  }
  const Colours colours = registers[kCOLUP0] | registers[kCOLUP1] << 8 | registers[kCOLUPF] << 16 |
                          Colours{registers[kCOLUBK]} << 24;
  return {first, second, field, registers[kVBLANK] ? 0 : colours | state_.colour_loss * 0x01010101};
}

void Beam::paint_to(unsigned x, std::uint8_t* screen) {
  std::uint8_t* row = screen + row_start_;
  painter().paint(row, painted_, x);
  if (has_bar_ && painted_ < kBarWidth) std::fill(row + painted_, row + std::min(x, kBarWidth), 0);
  painted_ = x;
  changed_at_ = line_end_;
}

// The masks cannot hold a change of colours, so the pixels that it would spoil are painted first.
ENVBATCH_INLINE void Beam::paint_before_change(const LineMask& affected, unsigned x,
                                               std::uint8_t* screen) {
  if (affected.overlaps(pixels_between(painted_, x))) paint_to(x, screen);
}

ENVBATCH_INLINE void Beam::paint_before_colour(unsigned address, unsigned x, std::uint8_t* screen) {
  if (address == kCOLUBK) return paint_to(x, screen);
  if (address == kCOLUPF) return paint_before_change(masks_[kPlayfield] | masks_[kBall], x, screen);
  const int player = address - kCOLUP0;
  LineMask affected = masks_[player] | masks_[kMissile0 + player];
  if (state_.registers[kCTRLPF] & kScore) affected = affected | masks_[kPlayfield];
  paint_before_change(affected, x, screen);
}

ENVBATCH_INLINE bool Beam::repeats_last_line() const {
  return changed_at_ <= line_end_ - kLineClocks - kScreenWidth;
}

template <bool Paints> ENVBATCH_INLINE void Beam::finish_line(std::uint8_t* screen) {
  std::uint8_t* row = Paints ? screen + row_start_ : nullptr;
  const bool repeats = repeats_last_line();
  if (!repeats) collide(kScreenWidth);
  if (Paints && painted_ != 0) {
    paint_to(kScreenWidth, screen);
  } else if constexpr (Paints) {
    if (repeats) {
      Painter::copy(row - kScreenWidth, row);
    } else {
      painter().paint(row);
      std::memcpy(&under_bar_, row, kBarWidth);
    }
    const std::uint64_t left = has_bar_ ? 0 : under_bar_;
    std::memcpy(row, &left, kBarWidth);
  }
  if (!repeats) masks_.start_line();

  collided_ = painted_ = 0;
  has_bar_ = next_has_bar_;
  next_has_bar_ = false;
  row_start_ += kScreenWidth;
  line_end_ += kLineClocks;
  if (ENVBATCH_UNLIKELY(row_start_ == display_.rows * kScreenWidth)) {
    line_end_ = kNever;
  } else if (ENVBATCH_UNLIKELY(changes_at_end_)) {
    change_at_line_end();
  }
}

void Beam::change_at_line_end() {
  for (int player = kPlayer0; player <= kPlayer1; ++player) {
    if (!state_.first_copy_hidden[player]) continue;
    state_.first_copy_hidden[player] = false;
    masks_.place(state_, player, 0);
    changed_at_ = line_end_ - kScreenWidth;
  }
  if (state_.playfield_reflected != (state_.registers[kCTRLPF] & kReflect)) {
    state_.playfield_reflected ^= 1;
    masks_.show_playfield(state_, 0);
    changed_at_ = line_end_ - kScreenWidth;
  }
  if (state_.starfield) {
    state_.star_step = (state_.star_step + 1) % 4;
    state_.star_distorted = true;
    state_.positions[kMissile0] = wrap(state_.positions[kMissile0] - star_move(state_.star_step));
    masks_.place(state_, kMissile0, 0);
    changed_at_ = line_end_ - kScreenWidth;
  }
  changes_at_end_ = state_.starfield;
}

// Gives the pixel that the beam is then at.
unsigned Beam::move_to(int clock, std::uint8_t* screen) {
  state_.clock = std::max(state_.clock, clock);
  while (state_.clock > line_end_) screen ? finish_line<true>(screen) : finish_line<false>(screen);
  return pixel_at(state_.clock);
}

ENVBATCH_INLINE void Beam::reset_player(int player, unsigned cycle, std::uint8_t* screen) {
  const PlayerReset reset = player_reset(state_, player, cycle);
  const unsigned x =
      reset.delay ? move_to(3 * cycle + reset.delay, screen) : pixel_at(state_.clock);
  state_.positions[player] = reset.position;
  state_.first_copy_hidden[player] = reset.hides_first_copy;
  changes_at_end_ = true;
  masks_.place(state_, player, x);
}

void Beam::put_missile_or_ball(int object, int position, unsigned x) {
  state_.positions[object] = position;
  if (object == kMissile0) state_.star_distorted = false;
  masks_.place(state_, object, x);
}

void Beam::reset_missile_or_ball(int object, unsigned cycle, unsigned x) {
  put_missile_or_ball(object, missile_or_ball_reset(state_, object, cycle), x);
}

void Beam::lock_missile(int player, unsigned value, unsigned x) {
  const bool is_let_go = std::exchange(state_.registers[kRESMP0 + player], value) && !value;
  if (is_let_go) return put_missile_or_ball(kMissile0 + player, centre_of(state_, player), x);
  masks_.place(state_, kMissile0 + player, x);
}

ENVBATCH_INLINE bool Beam::set_size(int player, unsigned value, unsigned x) {
  const unsigned change = state_.registers[kNUSIZ0 + player] ^ value;
  const bool changes_player = change & 7 || state_.first_copy_hidden[player];
  const bool changes_missile = change || (player == 0 && state_.star_distorted);
  state_.registers[kNUSIZ0 + player] = value;
  if (changes_player) {
    state_.first_copy_hidden[player] = false;
    masks_.place(state_, player, x);
  }
  if (changes_missile) {
    if (player == 0) state_.star_distorted = false;
    masks_.place(state_, kMissile0 + player, x);
  }
  return changes_player || changes_missile;
}

ENVBATCH_INLINE bool Beam::set_playfield_control(Write write, unsigned x, std::uint8_t* screen) {
  const unsigned value = write.value(), change = state_.registers[kCTRLPF] ^ value;
  if (screen && x != 0 && change & (kScore | kPriority)) paint_to(x, screen);
  state_.registers[kCTRLPF] = value;
  if (change >> 4) masks_.place(state_, kBall, x);
  if (state_.playfield_reflected == (value & kReflect)) return change;
  if (write.cycle() % kLineCycles * 3 < 147) {
    state_.playfield_reflected ^= 1;
    masks_.show_playfield(state_, x);
  } else {
    changes_at_end_ = true;
  }
  return true;
}

ENVBATCH_INLINE bool Beam::move_objects(unsigned cycle, unsigned x) {
  const unsigned cycle_in_line = cycle % kLineCycles;
  if (cycle_in_line <= 20 || cycle_in_line == 75)
    (x == 0 ? has_bar_ : next_has_bar_) = display_.hmove_bar;
  state_.hmove_cycle = cycle;

  const auto& moves = kMoves[cycle_in_line];
  const std::uint8_t* motions = &state_.registers[kHMP0];
  // Many games write HMOVE on every line, with nothing to move.
  std::uint32_t first_motions;
  std::memcpy(&first_motions, motions, sizeof first_motions);
  if (!(first_motions | motions[kBall] | std::uint8_t(moves[0])) && !changes_at_end_) return false;

  state_.starfield = false;
  bool has_changed = false;
#pragma GCC unroll 5
  for (int object = kPlayer0; object <= kBall; ++object) {
    const int move = moves[motions[object] >> 4];
    std::uint8_t never = false;
    std::uint8_t& is_misshapen = object <= kPlayer1    ? state_.first_copy_hidden[object]
                                 : object == kMissile0 ? state_.star_distorted
                                                       : never;
    if (move == 0 && !is_misshapen) continue;
    is_misshapen = false;
    state_.positions[object] = wrap(state_.positions[object] + move);
    masks_.place(state_, object, x);
    has_changed = true;
  }
  return has_changed;
}

template <bool Paints>
ENVBATCH_INLINE bool Beam::apply(Write write, unsigned x, std::uint8_t* screen) {
  auto& registers = state_.registers;
  const unsigned address = write.address(), value = write.value();
  // Where the object is a constant, the compiler can drop what applies only to the others.
  const auto set_and_show = [&](int object) __attribute__((always_inline)) {
    registers[address] = value;
    masks_.show(state_, object, x);
  };

  switch (address) {
    case kVBLANK:
      collide(x);
      if (Paints && x != 0) paint_to(x, screen);
      registers[address] = value;
      return true;
    case kNUSIZ0: return set_size(kPlayer0, value, x);
    case kNUSIZ1: return set_size(kPlayer1, value, x);
    case kCOLUP0 ... kCOLUBK:
      if (Paints && x != 0) paint_before_colour(address, x, screen);
      registers[address] = value;
      return Paints;
    case kCTRLPF: return set_playfield_control(write, x, screen);
    case kREFP0 ... kREFP1:
      registers[address] = value;
      masks_.place(state_, address == kREFP0 ? kPlayer0 : kPlayer1, x);
      return true;
    case kPF0 ... kPF2:
      masks_.toggle_playfield(address - kPF0, registers[address] ^ value, x);
      registers[address] = value;
      return true;
    case kRESP0: reset_player(kPlayer0, write.cycle(), screen); return true;
    case kRESP1: reset_player(kPlayer1, write.cycle(), screen); return true;
    case kRESM0 ... kRESBL: reset_missile_or_ball(address - kRESP0, write.cycle(), x); return true;
    case kGRP0:
      registers[kGRP0] = value;
      state_.delayed[1] = registers[kGRP1];
      if (!registers[kVDELP0]) masks_.show_as(kPlayer0, value, x);
      if (registers[kVDELP1]) masks_.show_as(kPlayer1, registers[kGRP1], x);
      return true;
    case kGRP1:
      registers[kGRP1] = value;
      state_.delayed[0] = registers[kGRP0];
      state_.delayed[2] = registers[kENABL];
      if (!registers[kVDELP1]) masks_.show_as(kPlayer1, value, x);
      if (registers[kVDELP0]) masks_.show_as(kPlayer0, registers[kGRP0], x);
      if (registers[kVDELBL]) masks_.show_as(kBall, registers[kENABL], x);
      return true;
    case kVDELP0: set_and_show(kPlayer0); return true;
    case kVDELP1: set_and_show(kPlayer1); return true;
    case kENAM0: set_and_show(kMissile0); return true;
    case kENAM1: set_and_show(kMissile1); return true;
    case kENABL:
    case kVDELBL: set_and_show(kBall); return true;
    case kHMM0:
      if (registers[address] == 0x70 && value == 0x60 &&
          int(write.cycle()) - state_.hmove_cycle == 21) {
        state_.starfield = changes_at_end_ = true;
        state_.star_step = 0;
      }
      [[fallthrough]];
    case kHMP0:
    case kHMP1:
    case kHMM1:
    case kHMBL: registers[address] = value; return false;
    case kRESMP0 ... kRESMP1: lock_missile(address - kRESMP0, value, x); return true;
    case kHMOVE: return move_objects(write.cycle(), x);
    case kHMCLR: std::fill_n(&registers[kHMP0], 5, 0); return false;
    case kCXCLR:
      state_.collisions = 0;
      collided_ = x;
      return true;
    default: return false;
  }
}

template <bool Paints>
void Beam::play_all(const Write* begin, const Write* end, std::uint8_t* screen) {
  for (const Write* next = begin; next != end; ++next) {
    const Write write = *next;
    const int due = 3 * write.cycle() + kDelays[write.address()][write.cycle() % 4];
    const int clock = state_.clock = std::max(state_.clock, due);
    while (clock > line_end_) finish_line<Paints>(screen);
    const unsigned x = pixel_at(clock);
    // With both bits set, the playfield's colour depends on every other object's graphics.
    if (Paints && ENVBATCH_UNLIKELY(!(~state_.registers[kCTRLPF] & (kScore | kPriority)))) {
      paint_before_change(masks_[kPlayfield], x, screen);
    }
    if (apply<Paints>(write, x, screen)) changed_at_ = std::max(changed_at_, state_.clock);
  }
}

void Beam::play(const Write* begin, const Write* end, std::uint8_t* screen) {
  screen ? play_all<true>(begin, end, screen) : play_all<false>(begin, end, nullptr);
}

std::uint16_t Beam::collisions_at(int clock, std::uint8_t* screen) {
  const unsigned x = move_to(clock, screen);
  if (x != 0 && !repeats_last_line()) collide(x);
  return state_.collisions;
}

void Beam::draw_to(int clock, std::uint8_t* screen) {
  const unsigned x = move_to(clock, screen);
  collide(x);
  if (screen && x != 0) paint_to(x, screen);
  painted_ = x;
  state_.bar_pending = x < kBarWidth ? has_bar_ : next_has_bar_;
  // How far the beam went below the screen makes no difference.
  state_.clock = std::min(state_.clock, (state_.first_line + display_.rows) * kLineClocks + 1);
}

}  // namespace envbatch::ENVBATCH_ISA::atari
