// The TIA as the processor sees it. Writes are queued, and the beam plays them only when their
// effect is wanted, which leaves both with a tight loop.
#pragma once

#include <array>
#include <cstdint>

#include "core/field.hpp"
#include "sim/atari2600/beam.hpp"
#include "sim/atari2600/display.hpp"
#include "sim/atari2600/hints.hpp"
#include "sim/atari2600/tia_registers.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// Most writes change nothing. These are the ways to tell which do, and so need queueing.
enum class WriteKind : std::uint8_t {
  kValue,      // if the value differs
  kStrobe,     // always
  kGraphics0,  // also if it copies new graphics for vertical delay
  kGraphics1,
  kClearMotion,
};

constexpr WriteKind write_kind(unsigned address) {
  switch (address) {
    case kNUSIZ0 ... kNUSIZ1:
    case kCTRLPF:
    case kRESP0 ... kRESBL:
    case kHMOVE:
    case kCXCLR: return WriteKind::kStrobe;
    case kGRP0: return WriteKind::kGraphics0;
    case kGRP1: return WriteKind::kGraphics1;
    case kHMCLR: return WriteKind::kClearMotion;
    default: return WriteKind::kValue;
  }
}

// Whether a write to an address below $80 does no more than store a value.
constexpr bool is_plain_register(unsigned address) {
  constexpr std::uint64_t kPlain = [] {
    std::uint64_t plain = 0;
    for (unsigned address = kRSYNC; address < kRegisterAddresses; ++address) {
      plain |= std::uint64_t{write_kind(address) == WriteKind::kValue} << address;
    }
    return plain;
  }();
  return address < kRegisterAddresses && kPlain >> address & 1;
}

// Cycles count from the start of the frame's line 0.
class Tia {
 public:
  explicit Tia(const Display& display);

  void set_display(const Display& display);
  void reset();

  // False if the last frame was cut off, and so goes on.
  bool is_between_frames() const { return !in_frame_; }
  // `cycles` is how far the start of line 0 moves.
  void start_frame(std::int64_t cycles, bool seen);
  // After the processor has stopped, at the frame's end or not.
  void pause(std::int64_t cycle);

  // Whether a write now can neither end the frame by its lateness nor overflow the queue.
  bool can_queue(std::int64_t cycle) const { return cycle < queue_deadline_; }

  // The quick way to write, if can_queue(). Not for VSYNC or VBLANK.
  template <WriteKind Kind>
  ENVBATCH_INLINE void queue(unsigned address, unsigned value, unsigned cycle) {
    if constexpr (Kind == WriteKind::kGraphics0 || Kind == WriteKind::kGraphics1) {
      address = Kind == WriteKind::kGraphics0 ? kGRP0 : kGRP1;
    } else {
      value &= kVisibleBits[address];
    }
    unsigned change = Kind == WriteKind::kStrobe;
    const auto set = [&change](std::uint8_t& latest, unsigned update) {
      change |= latest ^ update;
      latest = update;
    };
    const std::size_t queued = queued_;
    last_access_ = queue_[queued] = {address, value, cycle};
    if constexpr (Kind == WriteKind::kClearMotion) {
      for (unsigned motion = kHMP0; motion <= kHMBL; ++motion) set(latest_[motion], 0);
    } else if constexpr (Kind != WriteKind::kStrobe) {
      set(latest_[address], value);
    }
    if constexpr (Kind == WriteKind::kGraphics0) set(latest_delayed_[1], latest_[kGRP1]);
    if constexpr (Kind == WriteKind::kGraphics1) {
      set(latest_delayed_[0], latest_[kGRP0]);
      set(latest_delayed_[2], latest_[kENABL]);
    }
    queued_ = queued + (change != 0);
  }

  // Any access makes the reference draw up to it, which shows if the frame is then cut off.
  void touch(std::int64_t cycle) { last_access_ = {kRSYNC, 0, bounded(cycle)}; }
  void touch_early(unsigned cycle) { last_access_ = {kRSYNC, 0, cycle}; }

  void write(unsigned address, unsigned value, std::int64_t cycle);
  // Bits 6 and 7 of one of the eight collision registers.
  unsigned read_collisions(unsigned address, std::int64_t cycle);

  const std::uint8_t* screen();

  void list(FieldList fields);
  void settle();
  const char* fault() const;
  void refresh();

 private:
  static constexpr std::size_t kQueueSize = 3072;
  static constexpr std::int32_t kNoSync = 1 << 30;
  using Screen = std::array<std::uint8_t, kMaxScreenRows * kScreenWidth>;

  // What it takes to make an unseen frame's pixels after all. They show only if somebody asks, or
  // if the next frame in the same buffer is shorter.
  struct Recording {
    BeamState start;
    int end_clock = 0;
    int pixels = 0;  // 0 if there is nothing to make
    std::size_t size = 0;
    std::array<Write, kQueueSize> writes{};
  };

  // A frame can run on without limit, but below the screen only the place in the line matters.
  static unsigned bounded(std::int64_t cycle) {
    constexpr std::int64_t kLate = 800 * kLineCycles;
    return cycle < kLate ? cycle : kLate + cycle % kLineCycles;
  }

  std::uint8_t* canvas() { return painting_ ? screens_[front_].data() : nullptr; }
  void play_queue();
  void make_room(std::int64_t cycle);
  void start_painting();
  void paint_recording(int buffer, int first_pixel);
  void dim_from(std::int64_t line);

  std::int64_t queue_deadline_ = 0;
  std::size_t queued_ = 0;
  std::size_t played_ = 0;
  Write last_access_{};
  // The beam's registers and delayed graphics as they will be once it has played the queue.
  std::array<std::uint8_t, kRegisterAddresses> latest_{};
  std::array<std::uint8_t, 3> latest_delayed_{};

  // Unless the frame is painted as it goes, the queue keeps all its writes.
  bool painting_ = true;
  BeamState frame_start_;

  Display display_;
  std::uint8_t in_frame_ = false;
  std::uint8_t dimmed_ = false;
  std::uint8_t front_ = 0;
  // From this cycle on, clearing VSYNC ends the frame.
  std::int32_t sync_cycle_ = kNoSync;
  Beam beam_;

  std::array<Write, kQueueSize> queue_{};
  std::array<Recording, 2> recordings_;
  alignas(64) std::array<Screen, 2> screens_{};
};

}  // namespace envbatch::ENVBATCH_ISA::atari
