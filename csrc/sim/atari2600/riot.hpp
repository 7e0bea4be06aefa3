// The RIOT chip's RAM, timer and direction register. What its pins read is in ports.hpp.
#pragma once

#include <cstdint>

#include "core/field.hpp"
#include "sim/atari2600/ports.hpp"
#include "sim/atari2600/ram.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

class Riot {
 public:
  Ram ram{};

  void reset(std::uint8_t timer) {
    direction_ = 0;
    start_timer(timer, 6, 0);
  }

  // The start of line 0 has moved on by `cycles`.
  void rebase(std::int64_t cycles) { timer_cycle_ -= cycles; }

  std::uint8_t read(unsigned address, std::int64_t cycle, const Inputs& inputs) {
    switch (address & 7) {
      case 0: return inputs.swcha;
      case 1: return direction_;
      case 2: return inputs.swchb;
      case 3: return 0;
      case 4:
      case 6: return read_timer(cycle);
      default: return cycle >= run_out_cycle() && !is_overdue_ ? 0x80 : 0;
    }
  }

  void write(unsigned address, std::uint8_t value, std::int64_t cycle) {
    constexpr std::uint8_t kShifts[] = {0, 3, 6, 10};
    if ((address & 7) == 1) direction_ = value;
    if ((address & 0x14) == 0x14) start_timer(value, kShifts[address & 3], cycle);
  }

  // For how many cycles after `cycle` reads of `address` are sure to give `low` to `high`, as a
  // read at `cycle` does, and to change nothing.
  int cycles_within(unsigned address, int low, int high, std::int64_t cycle) const {
    const std::int64_t elapsed = cycle - timer_cycle_ - 1;
    const std::int64_t to_zero = run_out_cycle() - cycle;
    if (elapsed < 0 || (to_zero <= 0 && !is_overdue_)) return 0;
    if (address & 1) return low == 0 && high >= 0 && to_zero > 0 ? to_zero - 1 : 0;
    if (to_zero >= 0 && is_overdue_) return 0;
    const std::uint8_t value =
        timer_start_ - (elapsed >> timer_shift_) - (is_overdue_ ? overdue_offset_ : 1);
    if (value < low || value > high) return 0;
    return ((value - low + 1) << timer_shift_) - 1 - (elapsed & ((1 << timer_shift_) - 1));
  }

  void list(FieldList fields) {
    fields.add("ram", ram);
    fields.add("port_direction", direction_);
    fields.add("timer_start", timer_start_);
    fields.add("timer_shift", timer_shift_);
    fields.add("timer_cycle", timer_cycle_);
    fields.add("timer_overdue", is_overdue_);
    fields.add("timer_offset", overdue_offset_);
  }

  const char* fault() const {
    if (timer_shift_ > 10) return "the timer has no such interval";
    return is_sane_cycle(timer_cycle_) ? nullptr : "the timer was set at an impossible time";
  }

 private:
  // Until it runs out, the timer only counts down.
  std::int64_t run_out_cycle() const { return timer_cycle_ + 1 + (timer_start_ << timer_shift_); }

  void start_timer(std::uint8_t value, std::uint8_t shift, std::int64_t cycle) {
    timer_start_ = value;
    timer_shift_ = shift;
    timer_cycle_ = cycle;
    is_overdue_ = false;
    overdue_offset_ = 0;
  }

  std::uint8_t read_timer(std::int64_t cycle) {
    const std::int64_t ticks = (cycle - timer_cycle_ - 1) >> timer_shift_;
    const std::int64_t lateness = cycle - run_out_cycle();
    if (lateness <= 0) return timer_start_ - 1 - ticks;
    // A real timer now counts every cycle. The reference's does so only up to the first read.
    if (!is_overdue_) overdue_offset_ = lateness + 1;
    is_overdue_ = true;
    return timer_start_ - ticks - overdue_offset_;
  }

  std::int64_t timer_cycle_ = 0;
  std::uint8_t timer_start_ = 0;
  std::uint8_t timer_shift_ = 0;
  std::uint8_t is_overdue_ = false;
  std::uint8_t overdue_offset_ = 0;
  std::uint8_t direction_ = 0;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
