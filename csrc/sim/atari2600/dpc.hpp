// Pitfall II's Display Processor Chip: eight counters that fetch graphics, three of which can make
// music instead, and a random register.
#pragma once

#include <array>
#include <cstdint>

#include "core/field.hpp"
#include "sim/atari2600/dpc_music.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

class Dpc {
 public:
  static constexpr unsigned kGraphicsSize = 2048;

  void reset() { oscillator_ = {}; }
  void rebase(std::int64_t cycles) { oscillator_.last_cycle -= cycles; }

  void shift_random() { random_ = random_ << 1 | !__builtin_parity(random_ & 0xB8); }

  // Bits 0 to 2 of `address` choose the fetcher, and bits 3 to 5 the function.
  std::uint8_t read(unsigned address, std::int64_t cycle, const std::uint8_t* graphics);
  void write(unsigned address, std::uint8_t value);

  void list(FieldList fields);
  const char* fault() const;

 private:
  static constexpr unsigned kFetchers = 8, kFirstVoice = 5;

  void set_low_byte(unsigned fetcher, std::uint8_t value);
  std::uint8_t loudness(std::int64_t cycle);

  std::array<std::uint8_t, kFetchers> tops_{}, bottoms_{}, windows_{}, plays_music_{};
  std::array<std::uint16_t, kFetchers> counters_{};
  std::uint8_t random_ = 1;
  MusicOscillator oscillator_;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
