// Runs an instruction without a call, if it touches only what the decoder expected it to.
#pragma once

#include <cstdint>

#include "sim/atari2600/board.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// A refused instruction has done nothing, and is left to GeneralStep.
enum class Outcome { kRefused, kRanOn, kJumped };

struct QuickStep {
  Board& board;
  const Decoded* code;
  Progress progress;
  Alu alu;

  template <std::uint8_t Opcode, Target Where> ENVBATCH_INLINE Outcome run() {
    constexpr Instruction kInstruction = kInstructions[Opcode];
    constexpr Operation kOp = kInstruction.operation;
    constexpr Mode kMode = kInstruction.mode;
    if ((kOp == ADC || kOp == SBC) && ENVBATCH_UNLIKELY(alu.is_decimal())) return Outcome::kRefused;
    if constexpr (is_delay_loop(Where)) skip_delay<kOp, Where>();
    const Decoded& decoded = *code;
    code += kInstruction.size();
    progress.add(kInstruction.cycles(), 1);

    if constexpr (branches(kOp)) {
      if (!alu.takes_branch<kOp>()) return Outcome::kRanOn;
      code += std::int8_t(decoded.byte());
      progress.add(decoded.extra_cycles());
      return Outcome::kJumped;
    } else if constexpr (kOp == JMP || kOp == JSR || kOp == RTS) {
      return ENVBATCH_LIKELY(jump<kOp>(decoded)) ? Outcome::kJumped : Outcome::kRefused;
    } else {
      return ENVBATCH_LIKELY((operate<kOp, kMode, Where>(decoded))) ? Outcome::kRanOn
                                                                    : Outcome::kRefused;
    }
  }

 private:
  // `address` is from $80 to $FF.
  ENVBATCH_INLINE std::uint8_t& ram(std::size_t address) {
    return board.bus.riot.ram[address - 0x80];
  }

  ENVBATCH_INLINE unsigned ram_word(std::size_t address) {
    const std::uint8_t* bytes = &ram(address);
    return bytes[0] | bytes[1] << 8;
  }

  template <Operation Op, Mode M, Target Where>
  ENVBATCH_INLINE bool operate(const Decoded& decoded) {
    if constexpr (Op == PHA || Op == PHP) {
      if (!store_in_first_page(alu.sp, Op == PHA ? alu.a : alu.status())) return false;
      alu.sp = std::uint8_t(alu.sp - 1);
    } else if constexpr (Op == PLA) {
      if (alu.sp - 0x80 >= 0x7F) return false;
      alu.use<LDA>(ram(++alu.sp));
    } else if constexpr (M == kImp && modifies(Op)) {
      alu.a = alu.modify<Op>(alu.a);
    } else if constexpr (M == kImp) {
      alu.act<Op>();
    } else if constexpr (M == kImm) {
      alu.use<Op, false>(decoded.byte());
    } else if constexpr (Where == kRam) {
      access_ram<Op>(decoded.byte());
    } else if constexpr (Where == kRom) {
      const unsigned index = M == kAbsX ? alu.x : M == kAbsY ? alu.y : 0;
      alu.use<Op, false>(board.bus.mapper.bank()[decoded.word() % kBankSize + index]);
      progress.add(indexing_cycles(decoded.byte(), index));
    } else if constexpr (Where == kMemory && (M == kZpX || M == kZpY)) {
      const unsigned address = std::uint8_t(decoded.byte() + (M == kZpX ? alu.x : alu.y));
      if constexpr (writes(Op)) return store_in_first_page(address, alu.stored<Op>(0));
      if (address < 0x80) return false;
      access_ram<Op>(address);
    } else if constexpr (Where == kMemory) {
      const unsigned base = M == kIndY ? ram_word(decoded.byte()) : decoded.word();
      return access_indexed<Op, M == kIndY>(base, M == kAbs ? 0 : M == kAbsX ? alu.x : alu.y);
    } else {
      return access_tia<Op, Where>(decoded);
    }
    return true;
  }

  template <Operation Op> ENVBATCH_INLINE void access_ram(unsigned address) {
    if constexpr (reads(Op)) alu.use<Op, false>(ram(address));
    if constexpr (writes(Op)) ram(address) = alu.stored<Op>(0);
    if constexpr (modifies(Op)) ram(address) = alu.modify<Op>(ram(address));
  }

  template <Operation Op, bool LikelyRom>
  ENVBATCH_INLINE bool access_indexed(unsigned base, unsigned index) {
    const unsigned address = base + index;
    const Mapper& mapper = board.bus.mapper;
    if constexpr (reads(Op)) {
      progress.add(indexing_cycles(base, index));
      if (__builtin_expect(mapper.is_plain(address), LikelyRom)) {
        alu.use<Op, false>(mapper.rom_at(address));
        return true;
      }
      if (ENVBATCH_UNLIKELY(mapper.reads_superchip(address))) {
        alu.use<Op, false>(mapper.superchip()[address % 0x80]);
        return true;
      }
    }
    if (!is_ram(address)) return false;
    access_ram<Op>(address & 0xFF);
    return true;
  }

  // Games draw missiles by pushing the flags onto their enable registers.
  ENVBATCH_INLINE bool store_in_first_page(unsigned address, unsigned value) {
    if (address >= 0x80) {
      ram(address) = value;
      return true;
    }
    Tia& tia = board.bus.tia;
    if (!is_plain_register(address) || !tia.can_queue(progress.cycle())) return false;
    tia.queue<WriteKind::kValue>(address, value, progress.cycle());
    return true;
  }

  template <Operation Op, Target Where> ENVBATCH_INLINE bool access_tia(const Decoded& decoded) {
    Tia& tia = board.bus.tia;
    if (!tia.can_queue(progress.cycle())) return false;
    const unsigned cycle = progress.cycle();
    if constexpr (Where == kInput) {
      tia.touch_early(cycle);
      const bool is_high = board.bus.ports.read(decoded.byte() % 8, cycle);
      alu.use<Op, false>(tia_answer(is_high << 7, decoded.byte()));
    } else if constexpr (Where == kWsync) {
      tia.touch_early(cycle);
      progress.add(cycles_to_next_line(cycle));
    } else {
      tia.queue<WriteKind(Where - kTiaValue)>(decoded.byte(), alu.stored<Op>(0), cycle);
    }
    return true;
  }

  template <Operation Op> ENVBATCH_INLINE bool jump(const Decoded& decoded) {
    unsigned destination = decoded.word();
    if constexpr (Op == JSR) {
      if (alu.sp <= 0x80) return false;
      const unsigned last_byte = board.address_of(code) - 1;
      const unsigned sp = alu.sp;
      ram(sp) = last_byte >> 8;
      ram(sp - 1) = last_byte;
      alu.sp = sp - 2;
    } else if constexpr (Op == RTS) {
      if (alu.sp - 0x80 >= 0x7E) return false;
      const unsigned last_byte = ram_word(alu.sp + 1);
      if (!board.bus.mapper.is_plain(last_byte)) return false;
      alu.sp += 2;
      destination = last_byte + 1;
    }
    code = board.go_to(destination);
    return true;
  }

  // Passes over the rounds of a loop that only counts down, up to the last.
  template <Operation Op, Target Loop> ENVBATCH_INLINE void skip_delay() {
    unsigned& counter = Op == DEX ? alu.x : Op == DEY ? alu.y : alu.a;
    constexpr unsigned kStep = Op == SBC ? kClocksPerDelayRound : 1;
    unsigned rounds = Loop == kDelayToZero   ? std::uint8_t(counter - 1)
                      : Loop == kDelayToSign ? (counter <= 0x80 ? counter : 0)
                                             : (alu.carry ? counter / kStep : 0);
    if (ENVBATCH_UNLIKELY(int(2 * rounds) > progress.allowance())) return;
    counter = std::uint8_t(counter - rounds * kStep);
    progress.add(rounds * (4 + code[Op == SBC ? 2 : 1].extra_cycles()), 2 * rounds);
  }
};

}  // namespace envbatch::ENVBATCH_ISA::atari
