// The chips that the processor reaches, and which of them answers at which address.
#pragma once

#include <cstdint>

#include "sim/atari2600/mapper.hpp"
#include "sim/atari2600/ports.hpp"
#include "sim/atari2600/riot.hpp"
#include "sim/atari2600/tia.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

constexpr bool is_cartridge(unsigned address) { return address & 0x1000; }
constexpr bool is_tia(unsigned address) { return (address & 0x1080) == 0; }
constexpr bool is_ram(unsigned address) { return (address & 0x1280) == 0x80; }
constexpr bool is_timer(unsigned address) { return (address & 0x1284) == 0x284; }
constexpr bool is_wsync(unsigned address) { return (address & 0x10BF) == kWSYNC; }

// How long WSYNC halts the processor.
template <class Cycle> Cycle cycles_to_next_line(Cycle cycle) {
  return (cycle + kLineCycles - 1) / kLineCycles * kLineCycles - cycle;
}

// Quick routines take short cuts to RAM, plain ROM and the TIA's queue. These calls do the rest.
struct Bus {
  Bus(const Cartridge& cartridge, const Display& display) : mapper(cartridge), tia(display) {}

  // The TIA drives only two bits, and the others keep `floating`, the last byte on the bus.
  std::uint8_t read(unsigned address, std::int64_t cycle, unsigned floating) {
    return last_byte = answer(address, cycle, floating);
  }
  void write(unsigned address, std::uint8_t value, std::int64_t cycle);

  Riot riot;
  Ports ports;
  Mapper mapper;
  Tia tia;
  // Of the last of those calls.
  std::uint8_t last_byte = 0;

 private:
  std::uint8_t answer(unsigned address, std::int64_t cycle, unsigned floating);
};

}  // namespace envbatch::ENVBATCH_ISA::atari
