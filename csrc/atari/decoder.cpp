#include "atari/decoder.hpp"

#include "atari/bus.hpp"

namespace envbatch::ENVBATCH_ISA::atari {
namespace {

// By opcode and target; 0 where there is none.
constexpr auto kRoutineNumbers = [] {
  std::array<std::array<std::uint16_t, kTiaClearMotion + 1>, 256> numbers{};
  for (std::size_t number = 1; number < kRoutines.size; ++number) {
    numbers[kRoutines.all[number].opcode][kRoutines.all[number].target] = number;
  }
  return numbers;
}();

Decoded decode_one(const std::uint8_t* rom, unsigned place, unsigned begin, unsigned end) {
  const std::uint8_t opcode = rom[place];
  const Instruction instruction = kInstructions[opcode];
  const unsigned next = place + instruction.size();
  if (next >= end) return {};
  unsigned operand = 0;
  for (unsigned byte = next - 1; byte > place; --byte) operand = operand << 8 | rom[byte];

  const auto aim = [&](Target target, unsigned known_operand) {
    const std::uint16_t routine = kRoutineNumbers[opcode][target];
    return routine ? Decoded{routine, std::uint16_t(known_operand)}
                   : Decoded{general_routine(opcode), std::uint16_t(operand)};
  };
  if (instruction.mode == kRel) {
    const unsigned destination = next + std::int8_t(operand);
    const unsigned cycles = (destination ^ next) & 0xFF00 ? 2 : 1;
    if (destination >= begin && destination < end) return aim(kNearby, cycles << 8 | operand);
  } else if (instruction.mode == kZp) {
    const unsigned address = operand % kRegisterAddresses;
    if (is_ram(operand)) return aim(kRam, operand & 0x7F);
    if (address == kWSYNC) return aim(kWsync, address);
    if (address > kWSYNC) {
      return aim(Target(kTiaValue + int(write_kind(address))),
                 visible_bits(address) << 8 | address);
    }
  }
  return aim(kAnywhere, operand);
}

}  // namespace

void decode(const std::uint8_t* rom, unsigned begin, unsigned end, Decoded* code) {
  for (unsigned place = begin; place < end; ++place)
    code[place] = decode_one(rom, place, begin, end);
}

}  // namespace envbatch::ENVBATCH_ISA::atari
