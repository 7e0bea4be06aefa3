// The console's switches and its two controller ports.
#pragma once

#include <array>
#include <cstdint>

#include "core/field.hpp"
#include "sim/atari2600/timing.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

enum class Controller : std::uint8_t { kJoystick, kPaddles };

// What the players do during one frame. The defaults touch nothing.
struct Inputs {
  // A cleared bit is a closed contact: right, left, down and up from bit 7 for the left joystick
  // and from bit 3 for the right one. Paddles 0 to 3 fire on bits 7, 6, 3 and 2.
  std::uint8_t swcha = 0xFF;
  // Bit 0 is cleared by RESET and bit 1 by SELECT; bits 6 and 7 are set by difficulty A.
  std::uint8_t swchb = 0x3F;
  std::array<bool, 2> fire{};                 // the joysticks' buttons, left port first
  std::array<std::int32_t, 4> resistances{};  // the paddles on INPT0 to INPT3
};

// The TIA's input pins. A paddle charges a capacitor, which VBLANK's bit 7 holds empty.
class Ports {
 public:
  const Inputs& inputs() const { return inputs_; }

  void reset() {
    is_grounded_ = false;
    release_cycle_ = frame_cycle_ = 0;
  }

  // The start of line 0 has moved on by `cycles`, and a frame starts at `cycle`.
  void start_frame(std::int64_t cycles, std::int64_t cycle) {
    release_cycle_ -= cycles;
    frame_cycle_ = cycle;
  }

  // Comes before the processor runs.
  void connect(const Inputs& inputs, const std::array<Controller, 2>& controllers) {
    inputs_ = inputs;
    controllers_ = controllers;
    high_from_.fill(kNever);
    for (int port = 0; port < 2; ++port) {
      if (controllers[port] != Controller::kJoystick || !inputs.fire[port])
        high_from_[4 + port] = 0;
    }
    time_paddles();
  }

  void write_vblank(std::uint8_t value, std::int64_t cycle) {
    if (is_grounded_ == value >> 7) return;
    if (is_grounded_ && !(value & 0x80)) release_cycle_ = cycle;
    is_grounded_ = value >> 7;
    time_paddles();
  }

  // Bit 7 of INPT0 to INPT5. The two addresses after them read 0.
  bool read(unsigned pin, std::int64_t cycle) const { return cycle >= high_from_[pin]; }

  void list(FieldList fields) {
    fields.add("paddles_grounded", is_grounded_);
    fields.add("paddle_release_cycle", release_cycle_);
    fields.add("frame_start_cycle", frame_cycle_);
  }

  const char* fault() const {
    return is_sane_cycle(release_cycle_) ? nullptr : "the paddles charge from an impossible time";
  }

 private:
  static constexpr std::int64_t kNever = INT64_MAX;

  void time_paddles() {
    for (int pin = 0; pin < 4; ++pin) {
      if (controllers_[pin / 2] == Controller::kJoystick) continue;
      const std::int64_t resistance = inputs_.resistances[pin];
      const std::int64_t charged = release_cycle_ + resistance * 1904 / 100000;
      // The reference never sees a charge that was complete before the frame began.
      const bool charges = !is_grounded_ && charged >= frame_cycle_;
      high_from_[pin] = resistance == 0 ? 0 : charges ? charged + 1 : kNever;
    }
  }

  std::array<std::int64_t, 8> high_from_{};
  Inputs inputs_;
  std::array<Controller, 2> controllers_{};
  std::uint8_t is_grounded_ = false;
  std::int64_t release_cycle_ = 0;
  std::int64_t frame_cycle_ = 0;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
