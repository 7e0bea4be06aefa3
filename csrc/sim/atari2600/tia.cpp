#include "sim/atari2600/tia.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace envbatch::ENVBATCH_ISA::atari {
namespace {

// A write from this cycle on ends the frame.
std::int64_t overrun_cycle(const Display& display) {
  return ((display.pal ? 342 : 290) + 1) * kLineCycles;
}

}  // namespace

Tia::Tia(const Display& display) : beam_({}, {}) { set_display(display); }

void Tia::set_display(const Display& display) {
  if (display.rows < 1 || display.rows > kMaxScreenRows || display.first_line < 0 ||
      display.first_line > kMaxFirstLine) {
    throw std::invalid_argument("a screen has 1 to " + std::to_string(kMaxScreenRows) +
                                " rows and starts on a line from 0 to " +
                                std::to_string(kMaxFirstLine));
  }
  display_ = display;
  reset();
}

void Tia::reset() {
  beam_.state() = {};
  sync_cycle_ = kNoSync;
  screens_ = {};
  refresh();
}

void Tia::start_frame(std::int64_t cycles, bool seen) {
  in_frame_ = true;
  dimmed_ = false;
  front_ ^= 1;
  const int shift = bounded(cycles);
  if (sync_cycle_ != kNoSync) sync_cycle_ = std::max(sync_cycle_, shift) - shift;
  const bool odd_lines = cycles / kLineCycles % 2;
  beam_.start_frame(shift, display_.pal && odd_lines);
  frame_start_ = beam_.state();
  painting_ = seen;
  touch(0);
  make_room(0);
}

void Tia::pause(std::int64_t cycle) {
  if (in_frame_) start_painting();
  play_queue();
  const unsigned last_cycle = last_access_.cycle();
  beam_.draw_to(3 * last_cycle + write_delay(last_access_.address(), last_cycle), canvas());

  paint_recording(front_, beam_.pixels_drawn());
  if (!painting_) {
    Recording& recording = recordings_[front_];
    recording.start = frame_start_;
    recording.end_clock = beam_.state().clock;
    recording.pixels = beam_.pixels_drawn();
    recording.size = queued_;
    std::copy_n(queue_.begin(), queued_, recording.writes.begin());
  }
  queued_ = played_ = 0;
  if (in_frame_ && !dimmed_) dim_from(cycle / kLineCycles);
}

void Tia::write(unsigned address, unsigned value, std::int64_t cycle) {
  if (!can_queue(cycle)) {
    if (cycle >= overrun_cycle(display_)) in_frame_ = false;
    make_room(cycle);
  }
  const unsigned when = bounded(cycle);
  if (address == kVSYNC) {
    if (value & 2) {
      sync_cycle_ = when + kLineCycles;
    } else if (cycle >= sync_cycle_ && sync_cycle_ != kNoSync) {
      sync_cycle_ = kNoSync;
      in_frame_ = false;
    }
  }

  switch (write_kind(address)) {
    case WriteKind::kValue: return queue<WriteKind::kValue>(address, value, when);
    case WriteKind::kStrobe: return queue<WriteKind::kStrobe>(address, value, when);
    case WriteKind::kGraphics0: return queue<WriteKind::kGraphics0>(address, value, when);
    case WriteKind::kGraphics1: return queue<WriteKind::kGraphics1>(address, value, when);
    case WriteKind::kClearMotion: return queue<WriteKind::kClearMotion>(address, value, when);
  }
}

unsigned Tia::read_collisions(unsigned address, std::int64_t cycle) {
  touch(cycle);
  play_queue();
  return (beam_.collisions_at(3 * bounded(cycle), canvas()) >> 2 * address & 3) << 6;
}

const std::uint8_t* Tia::screen() {
  paint_recording(front_, 0);
  return screens_[front_].data();
}

void Tia::play_queue() {
  if (played_ == queued_) return;
  beam_.play(queue_.data() + played_, queue_.data() + queued_, canvas());
  played_ = queued_;
}

void Tia::make_room(std::int64_t cycle) {
  if (queued_ > kQueueSize - 64) {
    start_painting();
    play_queue();
    queued_ = played_ = 0;
  }
  // Writes are at least two cycles apart, but for the three that one instruction may make at once.
  const std::int64_t room = kQueueSize - queued_ - 4;
  queue_deadline_ = std::min(cycle + 2 * room, overrun_cycle(display_));
}

void Tia::start_painting() {
  if (painting_) return;
  painting_ = true;
  beam_ = {frame_start_, display_};
  played_ = 0;
}

// Makes the pixels of a buffer's recording from `first_pixel` on, and drops the recording.
void Tia::paint_recording(int buffer, int first_pixel) {
  Recording& recording = recordings_[buffer];
  if (recording.pixels > first_pixel) {
    Screen scratch;
    std::uint8_t* screen = screens_[buffer].data();
    std::copy_n(screen, first_pixel, scratch.data());
    Beam beam(recording.start, display_);
    beam.play(recording.writes.data(), recording.writes.data() + recording.size, screen);
    beam.draw_to(recording.end_clock, screen);
    std::copy_n(scratch.data(), first_pixel, screen);
  }
  recording.pixels = 0;
}

// The reference marks the part of a cut-off frame that is still to come.
void Tia::dim_from(std::int64_t line) {
  const int row = std::clamp<std::int64_t>(line - display_.first_line, 0, display_.rows);
  Screen& screen = screens_[front_];
  for (int pixel = row * kScreenWidth; pixel < display_.rows * kScreenWidth; ++pixel) {
    screen[pixel] = (screen[pixel] & 15) / 2;
  }
  dimmed_ = true;
}

void Tia::list(FieldList fields) {
  beam_.state().list(fields);
  fields.add("frame_cut_off", in_frame_);
  fields.add("screen_dimmed", dimmed_);
  fields.add("vsync_cycle", sync_cycle_);
  fields.add("screen", screens_[0]);
  fields.add("previous_screen", screens_[1]);
}

void Tia::settle() {
  paint_recording(0, 0);
  paint_recording(1, 0);
  if (front_ != 0) std::swap(screens_[0], screens_[1]);
  front_ = 0;
}

const char* Tia::fault() const { return beam_.state().fault(); }

void Tia::refresh() {
  const BeamState state = beam_.state();
  beam_ = {state, display_};
  std::copy(state.registers.begin(), state.registers.end(), latest_.begin());
  latest_delayed_ = state.delayed;
  for (Recording& recording : recordings_) recording.pixels = 0;
  front_ = 0;
  painting_ = true;
  queued_ = played_ = 0;
  queue_deadline_ = 0;
  touch(0);
}

}  // namespace envbatch::ENVBATCH_ISA::atari
