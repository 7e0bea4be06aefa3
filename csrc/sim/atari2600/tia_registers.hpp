// The TIA's writable registers, and a write to one.
#pragma once

#include <array>
#include <cstdint>

#include "sim/atari2600/timing.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// clang-format off
enum Register : std::uint8_t {
  kVSYNC,  kVBLANK, kWSYNC,  kRSYNC,  kNUSIZ0, kNUSIZ1, kCOLUP0, kCOLUP1,
  kCOLUPF, kCOLUBK, kCTRLPF, kREFP0,  kREFP1,  kPF0,    kPF1,    kPF2,
  kRESP0,  kRESP1,  kRESM0,  kRESM1,  kRESBL,  kAUDC0,  kAUDC1,  kAUDF0,
  kAUDF1,  kAUDV0,  kAUDV1,  kGRP0,   kGRP1,   kENAM0,  kENAM1,  kENABL,
  kHMP0,   kHMP1,   kHMM0,   kHMM1,   kHMBL,   kVDELP0, kVDELP1, kVDELBL,
  kRESMP0, kRESMP1, kHMOVE,  kHMCLR,  kCXCLR,
};
// clang-format on
inline constexpr unsigned kRegisterAddresses = 64;

// The TIA drives only the top two bits of a read. The rest are left from the bus's last byte.
constexpr unsigned tia_answer(unsigned driven, unsigned floating) {
  return driven | (floating & 0x3F);
}

// CTRLPF's bits.
inline constexpr unsigned kReflect = 1, kScore = 2, kPriority = 4;

// The bits of a value that make a difference to the picture.
constexpr std::uint8_t visible_bits(unsigned address) {
  switch (address) {
    case kVBLANK:
    case kENAM0 ... kENABL:
    case kRESMP0 ... kRESMP1: return 0x02;
    case kNUSIZ0 ... kNUSIZ1:
    case kCTRLPF: return 0x37;
    case kCOLUP0 ... kCOLUBK: return 0xFE;
    case kREFP0 ... kREFP1: return 0x08;
    case kPF0:
    case kHMP0 ... kHMBL: return 0xF0;
    case kPF1 ... kPF2:
    case kGRP0 ... kGRP1: return 0xFF;
    case kVDELP0 ... kVDELBL: return 0x01;
    default: return 0;
  }
}

inline constexpr auto kVisibleBits = [] {
  std::array<std::uint8_t, kRegisterAddresses> bits{};
  for (unsigned address = 0; address < bits.size(); ++address)
    bits[address] = visible_bits(address);
  return bits;
}();

// The colour clocks that are still drawn with the old value.
constexpr int write_delay(unsigned address, unsigned cycle) {
  switch (address) {
    case kVBLANK:
    case kREFP0 ... kREFP1:
    case kGRP0 ... kGRP1: return 1;
    case kNUSIZ0 ... kNUSIZ1:
    case kRESM0 ... kRESM1: return 8;
    case kPF0 ... kPF2: return 2 + (cycle + 2) % 4;
    default: return 0;
  }
}

// In one word, so that it takes one store.
class Write {
 public:
  Write() = default;
  // `cycle` counts from the start of line 0, and `value` has only its visible bits.
  Write(unsigned address, unsigned value, unsigned cycle)
      : bits_(cycle << 16 | value << 8 | address) {}

  unsigned address() const { return bits_ & 0xFF; }
  unsigned value() const { return bits_ >> 8 & 0xFF; }
  unsigned cycle() const { return bits_ >> 16; }

 private:
  std::uint32_t bits_;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
