// The console's switches and its two controller ports.
#pragma once

#include <array>
#include <cstdint>

#include "atari/timing.hpp"
#include "core/field.hpp"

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

  void connect(const Inputs& inputs, const std::array<Controller, 2>& controllers) {
    inputs_ = inputs;
    controllers_ = controllers;
  }

  void reset() {
    is_grounded_ = false;
    release_cycle_ = frame_cycle_ = 0;
  }

  // The start of line 0 has moved on by `cycles`, and a frame starts at `cycle`.
  void start_frame(std::int64_t cycles, std::int64_t cycle) {
    release_cycle_ -= cycles;
    frame_cycle_ = cycle;
  }

  void write_vblank(std::uint8_t value, std::int64_t cycle) {
    if (is_grounded_ && !(value & 0x80)) release_cycle_ = cycle;
    is_grounded_ = value >> 7;
  }

  // Bit 7 of INPT0 to INPT5. The two addresses after them read 0.
  bool read(unsigned pin, std::int64_t cycle) const {
    if (pin >= 4) {
      return pin < 6 && !(controllers_[pin - 4] == Controller::kJoystick && inputs_.fire[pin - 4]);
    }
    if (controllers_[pin / 2] == Controller::kJoystick) return false;
    const std::int64_t resistance = inputs_.resistances[pin];
    const std::int64_t charged = release_cycle_ + resistance * 1904 / 100000;
    // The reference never sees a charge that was complete before the frame began.
    return resistance == 0 || (!is_grounded_ && charged >= frame_cycle_ && cycle > charged);
  }

  void list(FieldList fields) {
    fields.add("paddles_grounded", is_grounded_);
    fields.add("paddle_release_cycle", release_cycle_);
    fields.add("frame_start_cycle", frame_cycle_);
  }

  const char* fault() const {
    return is_sane_cycle(release_cycle_) ? nullptr : "the paddles charge from an impossible time";
  }

 private:
  Inputs inputs_;
  std::array<Controller, 2> controllers_{};
  std::uint8_t is_grounded_ = false;
  std::int64_t release_cycle_ = 0;
  std::int64_t frame_cycle_ = 0;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
