#include "sim/atari2600/cpu.hpp"

#include <algorithm>

namespace envbatch::ENVBATCH_ISA::atari {
namespace {

// Bounds the stack in builds that do not turn a routine's last call into a jump.
constexpr int kMostInstructionsAtOnce = 1024;

// A game that has crashed may run the TIA's registers, which echo the byte before as an opcode.
Decoded fetch(Bus& bus, unsigned address, std::int64_t cycle, unsigned floating) {
  const std::uint8_t opcode = bus.read(address, cycle, floating);
  const Instruction instruction = kInstructions[opcode];
  cycle += instruction.cycles();
  const unsigned low = instruction.size() > 1 ? bus.read(address + 1, cycle, opcode) : 0;
  const unsigned high = instruction.size() > 2 ? bus.read(address + 2, cycle, low) : 0;
  return {general_routine(opcode), std::uint16_t(high << 8 | low)};
}

}  // namespace

void Cpu::reset(Bus& bus) {
  *this = {};
  const unsigned low = bus.read(0xFFFC, 0, 0);
  pc = low | bus.read(0xFFFD, 0, 0) << 8;
}

void Cpu::run(Board& board, int instructions) {
  Alu alu(board.registers, a, 0);
  alu.x = x;
  alu.y = y;
  alu.sp = sp;
  alu.set_status(status);

  bool was_fetched = false;
  while (instructions > 0 && !board.bus.tia.is_between_frames()) {
    const Decoded* code = board.go_to(pc);
    // Decoded code may overdraw its allowance, so the last few instructions go one at a time.
    int allowance = std::min(instructions - kLongestRun, kMostInstructionsAtOnce);
    Decoded fetched;
    // Decoded code leaves ROM only by a jump, whose last byte is the high one of its destination.
    const unsigned floating = was_fetched ? board.bus.last_byte : pc >> 8;
    was_fetched = allowance < 1 || code->routine == kStopRoutine;
    if (was_fetched) {
      fetched = fetch(board.bus, pc, cycle, floating);
      code = board.place_at(&fetched, pc);
      allowance = 1;
    }
    go_on(board, code, {cycle, allowance}, alu.a, alu.result);
    instructions -= allowance - board.stopped.progress.allowance();
    cycle = board.stopped.progress.cycle();
    pc = board.stopped.pc;
    alu.a = board.stopped.a;
    alu.result = board.stopped.result;
  }

  a = alu.a;
  x = alu.x;
  y = alu.y;
  sp = alu.sp;
  status = alu.status();
}

void Cpu::list(FieldList fields) {
  fields.add("cycle", cycle);
  fields.add("cpu_pc", pc);
  fields.add("cpu_a", a);
  fields.add("cpu_x", x);
  fields.add("cpu_y", y);
  fields.add("cpu_sp", sp);
  fields.add("cpu_status", status);
}

const char* Cpu::fault() const {
  const bool is_sane = cycle >= 0 && cycle < Progress::kCycleLimit;
  return is_sane ? nullptr : "the processor is at an impossible time";
}

}  // namespace envbatch::ENVBATCH_ISA::atari
