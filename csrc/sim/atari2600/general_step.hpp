// Runs any instruction on any address, through the bus. This defines how the processor behaves.
#pragma once

#include <cstdint>

#include "sim/atari2600/board.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// As in the reference, an instruction's cycles pass before any of its accesses.
struct GeneralStep {
  Bus& bus;
  std::uint16_t pc;
  Progress progress;
  Alu alu;

  template <std::uint8_t Opcode> ENVBATCH_INLINE void run(const Decoded& decoded) {
    constexpr Instruction kInstruction = kInstructions[Opcode];
    constexpr Operation kOp = kInstruction.operation;
    const unsigned operand = kInstruction.size() == 2 ? decoded.byte() : decoded.word();
    pc += kInstruction.size();
    progress.add(kInstruction.cycles(), 1);

    if constexpr (branches(kOp)) {
      if (alu.takes_branch<kOp>()) branch(operand);
    } else if constexpr (kInstruction.mode == kImp && modifies(kOp)) {
      alu.a = alu.modify<kOp>(alu.a);
    } else if constexpr (kInstruction.mode == kImp || kOp == JMP || kOp == JSR) {
      control<Opcode>(operand);
    } else if constexpr (kInstruction.mode == kImm) {
      alu.use<kOp>(operand);
    } else {
      access_memory<kOp>(locate<kOp, kInstruction.mode>(operand));
    }
  }

 private:
  struct Access {
    unsigned address;
    unsigned floating;  // the last byte on the bus before it
  };

  ENVBATCH_INLINE std::uint8_t read(Access access) {
    return bus.read(access.address, progress.cycle(), access.floating);
  }

  // WSYNC halts the processor only if the access before it was a read.
  ENVBATCH_INLINE void write(unsigned address, std::uint8_t value, bool follows_read = true) {
    const std::int64_t cycle = progress.cycle();
    bus.write(address, value, cycle);
    if (follows_read && is_wsync(address)) progress.add(cycles_to_next_line(cycle));
  }

  ENVBATCH_INLINE void push(std::uint8_t value, bool follows_read) {
    write(0x100 | alu.sp, value, follows_read);
    alu.sp = std::uint8_t(alu.sp - 1);
  }

  ENVBATCH_INLINE std::uint8_t peek_stack(unsigned floating) {
    return read({0x100 | alu.sp, floating});
  }

  ENVBATCH_INLINE std::uint8_t pull(unsigned floating) {
    alu.sp = std::uint8_t(alu.sp + 1);
    return peek_stack(floating);
  }

  ENVBATCH_INLINE unsigned pull_address(unsigned floating) {
    const unsigned low = pull(floating);
    return low | pull(low) << 8;
  }

  ENVBATCH_INLINE unsigned read_address(unsigned low_at, unsigned high_at, unsigned floating) {
    const unsigned low = read({low_at, floating});
    return low | read({high_at, low}) << 8;
  }

  template <Operation Op> ENVBATCH_INLINE Access indexed(unsigned base, unsigned index) {
    if constexpr (reads(Op)) progress.add(indexing_cycles(base, index));
    return {base + index, base >> 8};
  }

  template <Operation Op, Mode M> ENVBATCH_INLINE Access locate(unsigned operand) {
    if constexpr (M == kZp) return {operand, operand};
    if constexpr (M == kZpX) return {std::uint8_t(operand + alu.x), operand};
    if constexpr (M == kZpY) return {std::uint8_t(operand + alu.y), operand};
    if constexpr (M == kAbs) return {operand, operand >> 8};
    if constexpr (M == kAbsX) return indexed<Op>(operand, alu.x);
    if constexpr (M == kAbsY) return indexed<Op>(operand, alu.y);
    // The reference's pointers do not wrap round the zero page.
    if constexpr (M == kIndX) {
      const unsigned pointer = std::uint8_t(operand + alu.x);
      return indexed<Op>(read_address(pointer, pointer + 1, operand), 0);
    }
    if constexpr (M == kIndY)
      return indexed<Op>(read_address(operand, operand + 1, operand), alu.y);
  }

  template <Operation Op> ENVBATCH_INLINE void access_memory(Access access) {
    if constexpr (reads(Op)) alu.use<Op>(read(access));
    if constexpr (writes(Op)) write(access.address, alu.stored<Op>(access.address >> 8));
    if constexpr (modifies(Op)) write(access.address, alu.modify<Op>(read(access)));
  }

  ENVBATCH_INLINE void branch(unsigned operand) {
    const std::uint16_t destination = pc + std::int8_t(operand);
    progress.add(branch_cycles(pc, destination));
    pc = destination;
  }

  // Several of these read a byte that they do not use, which matters if it is not memory.
  template <std::uint8_t Opcode> ENVBATCH_INLINE void control(unsigned operand) {
    constexpr Operation kOp = kInstructions[Opcode].operation;
    if constexpr (kOp == JMP && kInstructions[Opcode].mode == kAbs) {
      pc = operand;
    } else if constexpr (kOp == JMP) {
      pc = read_address(operand, (operand & 0xFF00) | ((operand + 1) & 0xFF), operand >> 8);
    } else if constexpr (kOp == JSR) {
      peek_stack(operand);
      push((pc - 1) >> 8, true);
      push(pc - 1, false);
      pc = operand;
    } else if constexpr (kOp == RTS) {
      pc = pull_address(peek_stack(Opcode));
      read({pc, unsigned(pc >> 8)});
      ++pc;
    } else if constexpr (kOp == BRK) {
      read({pc++, Opcode});
      push(pc >> 8, true);
      push(pc, false);
      push(alu.status(), false);
      alu.act<SEI>();
      pc = read_address(0xFFFE, 0xFFFF, 0);
    } else if constexpr (kOp == RTI) {
      const unsigned status = pull(peek_stack(Opcode));
      alu.set_status(status);
      pc = pull_address(status);
    } else if constexpr (kOp == PHA || kOp == PHP) {
      push(kOp == PHA ? alu.a : alu.status(), true);
    } else if constexpr (kOp == PLA) {
      alu.use<LDA>(pull(peek_stack(Opcode)));
    } else if constexpr (kOp == PLP) {
      alu.set_status(pull(peek_stack(Opcode)));
    } else if constexpr (kOp == JAM) {
      --pc;
    } else {
      alu.act<kOp>();
    }
  }
};

}  // namespace envbatch::ENVBATCH_ISA::atari
