#include "atari/beam.hpp"

#include <algorithm>
#include <cstring>

#include "atari/shapes.hpp"

#define ENVBATCH_INLINE [[gnu::always_inline]] inline

namespace envbatch::ENVBATCH_ISA::atari {
namespace {

constexpr int kBlankClocks = kLineClocks - kScreenWidth;
constexpr int kBarWidth = 8;
constexpr int kNever = 1 << 30;

// CTRLPF's bits.
constexpr unsigned kReflect = 1, kScore = 2, kPriority = 4;

constexpr auto kDelays = [] {
  std::array<std::array<std::uint8_t, 4>, kRegisterAddresses> delays{};
  for (unsigned address = 0; address < kRegisterAddresses; ++address) {
    for (unsigned cycle = 0; cycle < 4; ++cycle)
      delays[address][cycle] = write_delay(address, cycle);
  }
  return delays;
}();

// How far right HMOVE moves an object, by the cycle in the line and the motion nibble.
constexpr auto kMoves = [] {
  std::array<std::array<std::int8_t, 16>, kLineCycles> moves{};
  for (int cycle = 0; cycle < kLineCycles; ++cycle) {
    for (int nibble = 0; nibble < 16; ++nibble) {
      const int pulses = nibble ^ 8;
      moves[cycle][nibble] = cycle <= 20   ? 8 - std::min(pulses, (70 - 3 * cycle) / 4)
                             : cycle <= 54 ? 0
                             : cycle <= 74 ? -std::max(0, pulses - (222 - 3 * cycle) / 4)
                                           : 8 - pulses;
    }
  }
  return moves;
}();

// The two objects of each collision bit. Bit 12 is not connected.
struct Pair {
  int bit;
  Object first, second;
};
constexpr Pair kPairs[] = {
    {0, kMissile0, kPlayer0},   {1, kMissile0, kPlayer1},   {2, kMissile1, kPlayer1},
    {3, kMissile1, kPlayer0},   {4, kPlayer0, kBall},       {5, kPlayer0, kPlayfield},
    {6, kPlayer1, kBall},       {7, kPlayer1, kPlayfield},  {8, kMissile0, kBall},
    {9, kMissile0, kPlayfield}, {10, kMissile1, kBall},     {11, kMissile1, kPlayfield},
    {13, kBall, kPlayfield},    {14, kMissile0, kMissile1}, {15, kPlayer0, kPlayer1},
};

// Resets during an HMOVE that the reference places by hand.
struct PlacedReset {
  int object, cycles_since_hmove, clock_in_line, position;
};
constexpr PlacedReset kPlacedResets[] = {
    {kMissile0, 20, 69, 8}, {kMissile1, 3, 18, 3}, {kBall, 18, 60, 10}, {kBall, 18, 69, 10},
    {kBall, 3, 18, 3},      {kBall, 7, 30, 6},     {kBall, 6, 27, 5},
};

constexpr int kStarMoves[4] = {18, 33, 0, 17};
constexpr int kWideStarStep = 1, kHiddenStarStep = 2;

// For positions less than a line outside the line.
int wrap(int position) {
  return position + (position < 0 ? kScreenWidth : position >= kScreenWidth ? -kScreenWidth : 0);
}

}  // namespace

void BeamState::list(FieldList fields) {
  fields.add("tia_registers", registers);
  fields.add("delayed_graphics", delayed);
  fields.add("object_positions", positions);
  fields.add("first_copy_hidden", first_copy_hidden);
  fields.add("playfield_reflected", playfield_reflected);
  fields.add("hmove_bar_pending", bar_pending);
  fields.add("colour_loss", colour_loss);
  fields.add("starfield", starfield);
  fields.add("star_step", star_step);
  fields.add("star_distorted", star_distorted);
  fields.add("collisions", collisions);
  fields.add("first_line", first_line);
  fields.add("beam_clock", clock);
  fields.add("hmove_cycle", hmove_cycle);
}

const char* BeamState::fault() const {
  for (unsigned address = 0; address < registers.size(); ++address) {
    if (registers[address] & ~visible_bits(address)) return "a TIA register has unused bits set";
  }
  if (*std::max_element(positions.begin(), positions.end()) >= kScreenWidth) {
    return "an object is off the line";
  }
  if ((first_copy_hidden[0] | first_copy_hidden[1] | playfield_reflected | bar_pending |
       colour_loss | starfield | star_distorted) > 1) {
    return "a TIA flag is neither 0 nor 1";
  }
  if (star_step > 3) return "the starfield has no such step";
  if (first_line < 0 || first_line > kMaxFirstLine) return "the screen cannot start on that line";
  if (clock < 0 || clock > 3 * 0xFFFF || hmove_cycle < -kLineCycles || hmove_cycle > 0xFFFF) {
    return "the beam is outside the frame";
  }
  return nullptr;
}

// An object's graphics or enable bit, after vertical delay and locking.
ENVBATCH_INLINE unsigned Beam::shown(int object) const {
  const auto& registers = state_.registers;
  if (object <= kPlayer1) {
    const unsigned now = registers[kGRP0 + object], old = state_.delayed[object];
    return registers[kVDELP0 + object] ? old : now;
  }
  if (object == kBall) return registers[kVDELBL] ? state_.delayed[2] : registers[kENABL];
  return registers[kENAM0 + object - kMissile0] & ~registers[kRESMP0 + object - kMissile0];
}

// Follows a change of graphics, from pixel `x` on.
ENVBATCH_INLINE void Beam::show(int object, int x) {
  const auto& registers = state_.registers;
  LineMask mask;
  if (object == kPlayfield) {
    const int reflected = state_.playfield_reflected;
    mask = LineMask(kPlayfield0[reflected][registers[kPF0] >> 4]) |
           kPlayfield1[reflected][registers[kPF1]] | kPlayfield2[reflected][registers[kPF2]];
  } else if (object <= kPlayer1) {
    const int stretch = kLayouts[registers[kNUSIZ0 + object] & 7].stretch;
    const std::uint32_t pattern =
        kPlayerPatterns[stretch][registers[kREFP0 + object] >> 3][shown(object)];
    const unsigned start = state_.positions[object] + (stretch != 0);
    mask = outlines_[object] & LineMask::repeat(pattern << start % 32 | pattern >> -start % 32);
  } else {
    mask = outlines_[object] & LineMask::repeat(shown(object) ? ~0u : 0);
  }
  steady_[object] = mask;
  line_[object] = line_[object] ^ ((line_[object] ^ mask) & kPixelsFrom[x]);
}

// Follows a change of position or size, from pixel `x` on.
ENVBATCH_INLINE void Beam::place(int object, int x) {
  const unsigned position = state_.positions[object];
  if (object <= kPlayer1) {
    const unsigned layout = state_.registers[kNUSIZ0 + object] & 7;
    const Outline& outline = kPlayerOutlines[layout][state_.first_copy_hidden[object]];
    outlines_[object] = outline.at(position + (kLayouts[layout].stretch != 0));
  } else if (object == kBall) {
    outlines_[object] = kMissileOutlines[0][state_.registers[kCTRLPF] >> 4].at(position);
  } else {
    const unsigned nusiz = state_.registers[kNUSIZ0 + object - kMissile0];
    const int star_step = object == kMissile0 && state_.star_distorted ? state_.star_step : 0;
    const unsigned size = nusiz >> 4 | (star_step == kWideStarStep);
    outlines_[object] = kMissileOutlines[nusiz & 7][size].at(position);
    if (star_step == kHiddenStarStep) outlines_[object] = LineMask::repeat(0);
  }
  show(object, x);
}

ENVBATCH_INLINE void Beam::collide(int x) {
  const LineMask span = pixels_between(collided_, x);
  LineMask covered = line_[0], twice = LineMask::repeat(0);
  for (int object = 1; object < kObjects; ++object) {
    twice = twice | (covered & line_[object]);
    covered = covered | line_[object];
  }
  if (!twice.overlaps(span) || state_.registers[kVBLANK]) return;

  unsigned collisions = 0;
#pragma GCC unroll 15
  for (const Pair& pair : kPairs) {
    collisions |= (line_[pair.first] & span).overlaps(line_[pair.second]) << pair.bit;
  }
  state_.collisions |= collisions;
}

ENVBATCH_INLINE void Beam::paint(int x, std::uint8_t* screen) {
  const auto& registers = state_.registers;
  const LineMask field = line_[kPlayfield] | line_[kBall];
  LineMask first = line_[kPlayer0] | line_[kMissile0];
  LineMask second = line_[kPlayer1] | line_[kMissile1];
  if (const unsigned mode = registers[kCTRLPF] & (kScore | kPriority)) {
    const bool alone =
        mode == (kScore | kPriority) &&
        !(shown(kPlayer0) | shown(kPlayer1) | shown(kMissile0) | shown(kMissile1) | shown(kBall));
    if (mode == kScore || alone) {
      first = first | (line_[kPlayfield] & pixels_between(0, kScreenWidth / 2));
      second = second | line_[kPlayfield];
    } else {
      first = first & ~field;
      second = second & ~field;
    }
  }

  const LineWords layers[] = {first.words(), second.words(), field.words()};
  const std::uint8_t lit = registers[kVBLANK] ? 0 : 0xFF;
  Pixels colours[4];
  for (int index = 0; index < 4; ++index) {
    colours[index] =
        std::uint8_t((registers[kCOLUP0 + index] | state_.colour_loss) & lit) + Pixels{};
  }
  const LineWords bar = {{state_.bar_pending * ((1u << kBarWidth) - 1)}};
  const auto pixels_at = [&](int start) {
    Pixels pixels = colours[3];
    for (int layer = 2; layer >= 0; --layer) {
      pixels = overlay(layers[layer], start, colours[layer], pixels);
    }
    return start == 0 ? overlay(bar, 0, Pixels{}, pixels) : pixels;
  };

  std::uint8_t* row = screen + row_start_;
  if (x - painted_ == kScreenWidth) {
#pragma GCC unroll 10
    for (int start = 0; start < kScreenWidth; start += kVectorBytes) {
      const Pixels pixels = pixels_at(start);
      std::memcpy(row + start, &pixels, kVectorBytes);
    }
  } else {
    const LineWords span = pixels_between(painted_, x).words();
#pragma GCC unroll 10
    for (int start = 0; start < kScreenWidth; start += kVectorBytes) {
      Pixels pixels;
      std::memcpy(&pixels, row + start, kVectorBytes);
      pixels = overlay(span, start, pixels_at(start), pixels);
      std::memcpy(row + start, &pixels, kVectorBytes);
    }
  }
}

// Finishes the line up to pixel `x`, ahead of a change that the masks cannot hold.
void Beam::flush(int x, std::uint8_t* screen) {
  if (x == 0) return;
  collide(x);
  if (screen) paint(x, screen);
  if (painted_ < kBarWidth && x >= kBarWidth) state_.bar_pending = false;
  collided_ = painted_ = x;
}

ENVBATCH_INLINE bool Beam::changes_at_line_end() const {
  return state_.first_copy_hidden[0] | state_.first_copy_hidden[1] | state_.starfield |
         (state_.playfield_reflected ^ (state_.registers[kCTRLPF] & kReflect));
}

void Beam::change_at_line_end() {
  state_.first_copy_hidden = {};
  place(kPlayer0, 0);
  place(kPlayer1, 0);
  state_.playfield_reflected = state_.registers[kCTRLPF] & kReflect;
  show(kPlayfield, 0);
  if (state_.starfield) {
    state_.star_step = (state_.star_step + 1) % 4;
    state_.star_distorted = true;
    state_.positions[kMissile0] = wrap(state_.positions[kMissile0] - kStarMoves[state_.star_step]);
    place(kMissile0, 0);
  }
}

void Beam::finish_lines(std::uint8_t* screen) {
  const int screen_size = display_.rows * kScreenWidth;
  // After a line without writes, a bar or changes at its end, the next lines are the same.
  bool is_steady = false, repeats = false;
  do {
    if (repeats) {
      if (screen)
        std::memcpy(screen + row_start_, screen + row_start_ - kScreenWidth, kScreenWidth);
    } else {
      collide(kScreenWidth);
      if (screen) paint(kScreenWidth, screen);
      state_.bar_pending &= painted_ >= kBarWidth;
      collided_ = painted_ = 0;
      line_ = steady_;
      repeats = is_steady;
      is_steady = !state_.bar_pending;
      if (row_start_ + kScreenWidth < screen_size && changes_at_line_end()) {
        change_at_line_end();
        repeats = false;
      }
    }
    row_start_ += kScreenWidth;
    line_end_ = row_start_ < screen_size ? line_end_ + kLineClocks : kNever;
  } while (state_.clock > line_end_);
}

// Gives the pixel that the beam is at, which is 0 anywhere outside the screen.
ENVBATCH_INLINE int Beam::move_to(int clock, std::uint8_t* screen) {
  state_.clock = std::max(state_.clock, clock);
  if (state_.clock > line_end_) finish_lines(screen);
  return std::max(0, state_.clock - line_end_ + kScreenWidth);
}

void Beam::reset_player(int player, unsigned cycle, std::uint8_t* screen) {
  const int clock_in_line = cycle % kLineCycles * 3;
  const int position = clock_in_line < kBlankClocks ? 3 : wrap(clock_in_line - kBlankClocks + 5);
  const Layout& layout = kLayouts[state_.registers[kNUSIZ0 + player] & 7];
  bool is_starting = false, is_drawing = false;
  for (int copy = 0; copy < layout.copies; ++copy) {
    const int distance = wrap(wrap(position - state_.positions[player]) - layout.offsets[copy]);
    is_starting |= distance < 4;
    is_drawing |= distance >= 4 && distance < 4 + (8 << layout.stretch);
  }
  const int x = move_to(3 * cycle + (is_drawing ? 11 : 0), screen);
  state_.positions[player] = position;
  state_.first_copy_hidden[player] = !is_starting;
  place(player, x);
}

void Beam::reset_missile_or_ball(int object, unsigned cycle, int x) {
  const int clock_in_line = cycle % kLineCycles * 3;
  int position = clock_in_line < kBlankClocks ? 2 : wrap(clock_in_line - kBlankClocks + 4);
  for (const PlacedReset& reset : kPlacedResets) {
    if (clock_in_line == reset.clock_in_line && object == reset.object &&
        int(cycle) - state_.hmove_cycle == reset.cycles_since_hmove) {
      position = reset.position;
    }
  }
  state_.positions[object] = position;
  if (object == kMissile0) state_.star_distorted = false;
  place(object, x);
}

void Beam::lock_missile(int player, unsigned value, int x) {
  if (state_.registers[kRESMP0 + player] && !value) {
    const int middle = 4 << kLayouts[state_.registers[kNUSIZ0 + player] & 7].stretch;
    state_.positions[kMissile0 + player] = wrap(state_.positions[player] + middle);
    if (player == 0) state_.star_distorted = false;
  }
  state_.registers[kRESMP0 + player] = value;
  place(kMissile0 + player, x);
}

ENVBATCH_INLINE void Beam::move_objects(unsigned cycle, int x, std::uint8_t* screen) {
  const unsigned cycle_in_line = cycle % kLineCycles;
  if (display_.hmove_bar && (cycle_in_line <= 20 || cycle_in_line == 75)) {
    if (x != 0) flush(x, screen);
    state_.bar_pending = true;
  }
  state_.hmove_cycle = cycle;

  const auto& moves = kMoves[cycle_in_line];
  const std::uint8_t* motions = &state_.registers[kHMP0];
  // Many games write HMOVE on every line, with nothing to move.
  if (!(motions[0] | motions[1] | motions[2] | motions[3] | motions[4] | moves[0] |
        state_.first_copy_hidden[0] | state_.first_copy_hidden[1] | state_.starfield)) {
    return;
  }
  state_.first_copy_hidden = {};
  state_.starfield = state_.star_distorted = false;
#pragma GCC unroll 5
  for (int object = kPlayer0; object <= kBall; ++object) {
    state_.positions[object] = wrap(state_.positions[object] + moves[motions[object] >> 4]);
    place(object, x);
  }
}

ENVBATCH_INLINE void Beam::apply(Write write, int x, std::uint8_t* screen) {
  auto& registers = state_.registers;
  const unsigned address = write.address(), value = write.value();
  const auto set_and_show = [&](int object) __attribute__((always_inline)) {
    registers[address] = value;
    show(object, x);
  };
  const auto set_nusiz = [&](int player) __attribute__((always_inline)) {
    registers[address] = value;
    state_.first_copy_hidden[player] = false;
    if (player == 0) state_.star_distorted = false;
    place(player, x);
    place(kMissile0 + player, x);
  };

  switch (address) {
    case kVBLANK:
      flush(x, screen);
      registers[address] = value;
      break;
    case kNUSIZ0: set_nusiz(0); break;
    case kNUSIZ1: set_nusiz(1); break;
    case kCOLUP0 ... kCOLUBK:
      if (screen && x != 0) flush(x, screen);
      registers[address] = value;
      break;
    case kCTRLPF:
      if (screen && (registers[address] ^ value) & (kScore | kPriority)) flush(x, screen);
      if (write.cycle() % kLineCycles * 3 < 147) state_.playfield_reflected = value & kReflect;
      set_and_show(kPlayfield);
      place(kBall, x);
      break;
    case kREFP0:
    case kVDELP0: set_and_show(kPlayer0); break;
    case kREFP1:
    case kVDELP1: set_and_show(kPlayer1); break;
    case kPF0 ... kPF2: set_and_show(kPlayfield); break;
    case kRESP0 ... kRESP1: reset_player(address - kRESP0, write.cycle(), screen); break;
    case kRESM0 ... kRESBL: reset_missile_or_ball(address - kRESP0, write.cycle(), x); break;
    case kGRP0:
      state_.delayed[1] = registers[kGRP1];
      set_and_show(kPlayer0);
      if (registers[kVDELP1]) show(kPlayer1, x);
      break;
    case kGRP1:
      state_.delayed[0] = registers[kGRP0];
      state_.delayed[2] = registers[kENABL];
      set_and_show(kPlayer1);
      if (registers[kVDELP0]) show(kPlayer0, x);
      if (registers[kVDELBL]) show(kBall, x);
      break;
    case kENAM0: set_and_show(kMissile0); break;
    case kENAM1: set_and_show(kMissile1); break;
    case kENABL:
    case kVDELBL: set_and_show(kBall); break;
    case kHMM0:
      if (registers[address] == 0x70 && value == 0x60 &&
          int(write.cycle()) - state_.hmove_cycle == 21) {
        state_.starfield = true;
        state_.star_step = 0;
      }
      [[fallthrough]];
    case kHMP0:
    case kHMP1:
    case kHMM1:
    case kHMBL: registers[address] = value; break;
    case kRESMP0 ... kRESMP1: lock_missile(address - kRESMP0, value, x); break;
    case kHMOVE: move_objects(write.cycle(), x, screen); break;
    case kHMCLR: std::fill_n(&registers[kHMP0], 5, 0); break;
    case kCXCLR:
      state_.collisions = 0;
      collided_ = x;
      break;
  }
}

Beam::Beam(const BeamState& state, const Display& display)
    : state_(state), display_(display), line_{} {
  find_line();
  for (int object = kPlayer0; object <= kBall; ++object) place(object, 0);
  show(kPlayfield, 0);
}

void Beam::find_line() {
  const int row =
      std::clamp((state_.clock - 1) / kLineClocks - state_.first_line, 0, display_.rows);
  row_start_ = row * kScreenWidth;
  line_end_ = row < display_.rows ? (state_.first_line + row + 1) * kLineClocks : kNever;
  collided_ = painted_ = std::max(0, state_.clock - line_end_ + kScreenWidth);
}

void Beam::start_frame(std::int64_t cycles, bool colour_loss) {
  state_.hmove_cycle = std::max<std::int64_t>(state_.hmove_cycle - cycles, -kLineCycles);
  state_.colour_loss = colour_loss;
  state_.first_line = display_.first_line;
  state_.clock = 0;
  find_line();
  line_ = steady_;
}

void Beam::play(const Write* begin, const Write* end, std::uint8_t* screen) {
  for (const Write* next = begin; next != end; ++next) {
    const Write write = *next;
    const int x = move_to(3 * write.cycle() + kDelays[write.address()][write.cycle() % 4], screen);
    // With both bits set, the playfield's colour depends on every other object's graphics.
    if (screen && (state_.registers[kCTRLPF] & (kScore | kPriority)) == (kScore | kPriority)) {
      flush(x, screen);
    }
    apply(write, x, screen);
  }
}

std::uint16_t Beam::collisions_at(int clock, std::uint8_t* screen) {
  const int x = move_to(clock, screen);
  collide(x);
  collided_ = x;
  return state_.collisions;
}

void Beam::draw_to(int clock, std::uint8_t* screen) { flush(move_to(clock, screen), screen); }

int Beam::pixels_drawn() const { return row_start_ + painted_; }

}  // namespace envbatch::ENVBATCH_ISA::atari
