#include "sim/atari2600/bus.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

std::uint8_t Bus::answer(unsigned address, std::int64_t cycle, unsigned floating) {
  if (is_tia(address)) {
    if (!(address & 8)) return tia_answer(tia.read_collisions(address & 7, cycle), floating);
    tia.touch(cycle);
    return tia_answer(ports.read(address & 7, cycle) << 7, floating);
  }
  if (is_cartridge(address)) {
    return mapper.is_plain(address) ? mapper.rom_at(address) : mapper.read(address, cycle);
  }
  return is_ram(address) ? riot.ram[address & 0x7F] : riot.read(address, cycle, ports.inputs());
}

void Bus::write(unsigned address, std::uint8_t value, std::int64_t cycle) {
  last_byte = value;
  if (is_tia(address)) {
    address %= kRegisterAddresses;
    tia.write(address, value, cycle);
    if (address == kVBLANK) ports.write_vblank(value, cycle);
  } else if (is_cartridge(address)) {
    mapper.write(address, value);
  } else if (is_ram(address)) {
    riot.ram[address & 0x7F] = value;
  } else {
    riot.write(address, value, cycle);
  }
}

}  // namespace envbatch::ENVBATCH_ISA::atari
