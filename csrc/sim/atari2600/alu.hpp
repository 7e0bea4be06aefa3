// The 6507's registers and flags, and what each operation does to them.
#pragma once

#include <cstdint>

#include "sim/atari2600/hints.hpp"
#include "sim/atari2600/instructions.hpp"
#include "sim/atari2600/ram.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// The registers that stay in memory while the processor runs. Flags are kept in the form that is
// cheapest to set, since few of them are ever tested.
struct Registers {
  unsigned x = 0, y = 0, sp = 0;  // each holds a byte
  unsigned carry = 0;
  unsigned overflow = 0;  // in bit 7
  unsigned modes = 0;     // I and D
};

// Lives only in inlined code, which keeps `a` and `result` in the host's registers.
struct Alu {
  static constexpr unsigned kInterruptsOff = 0x04, kDecimal = 0x08;

  ENVBATCH_INLINE Alu(Registers& rest, unsigned a, unsigned result)
      : a(a),
        result(result),
        x(rest.x),
        y(rest.y),
        sp(rest.sp),
        carry(rest.carry),
        overflow(rest.overflow),
        modes(rest.modes) {}

  unsigned a;
  unsigned result;  // Z if its low byte is 0; N if bit 7 or 8 is set
  unsigned &x, &y, &sp, &carry, &overflow, &modes;

  ENVBATCH_INLINE bool is_decimal() const { return modes & kDecimal; }

  ENVBATCH_INLINE std::uint8_t status() const {
    return (result & 0x180 ? 0x80 : 0) | (overflow & 0x80) >> 1 | 0x30 | modes |
           (result & 0xFF ? 0 : 2) | carry;
  }

  ENVBATCH_INLINE void set_status(unsigned status) {
    result = (status & 0x80) << 1 | (~status & 2);
    carry = status & 1;
    overflow = status << 1;
    modes = status & (kInterruptsOff | kDecimal);
  }

  template <Operation Op> ENVBATCH_INLINE bool takes_branch() const {
    switch (Op) {
      case BCC: return !carry;
      case BCS: return carry;
      case BEQ: return !(result & 0xFF);
      case BNE: return result & 0xFF;
      case BPL: return !(result & 0x180);
      case BMI: return result & 0x180;
      case BVC: return !(overflow & 0x80);
      default: return overflow & 0x80;
    }
  }

  // For operations that read their operand.
  template <Operation Op, bool MayBeDecimal = true> ENVBATCH_INLINE void use(unsigned value) {
    switch (Op) {
      case ADC: add(value, MayBeDecimal && is_decimal()); break;
      case SBC: subtract(value, MayBeDecimal && is_decimal()); break;
      case AND: result = a &= value; break;
      case EOR: result = a ^= value; break;
      case ORA: result = a |= value; break;
      case CMP: compare(a, value); break;
      case CPX: compare(x, value); break;
      case CPY: compare(y, value); break;
      case LDA: result = a = value; break;
      case LDX: result = x = value; break;
      case LDY: result = y = value; break;
      case BIT:
        result = (a & value) | (value & 0x80) << 1;
        overflow = value << 1;
        break;
      case ALR: a = modify<LSR>(a & value); break;
      case ANC:
        result = a &= value;
        carry = a >> 7;
        break;
      case ANE: result = a = (a | 0xEE) & x & value; break;
      case ARR: and_rotate(value); break;
      case LAS: result = a = x = sp &= value; break;
      case LAX: result = a = x = value; break;
      case LXA: result = a = x = (a | 0xEE) & value; break;
      case SBX:
        compare(a & x, value);
        x = result;
        break;
      default: break;
    }
  }

  // For operations that write their operand. `page` is the high byte of its address.
  template <Operation Op> ENVBATCH_INLINE unsigned stored(unsigned page) {
    switch (Op) {
      case STA: return a;
      case STX: return x;
      case STY: return y;
      case SAX: return a & x;
      case SHA: return a & x & (page + 1);
      case SHS: return (sp = a & x) & (page + 1);
      case SHX: return x & (page + 1);
      default: return y & (page + 1);
    }
  }

  // For operations that read their operand and write it back.
  template <Operation Op> ENVBATCH_INLINE std::uint8_t modify(std::uint8_t value) {
    std::uint8_t changed;
    if constexpr (Op == DEC || Op == DCP || Op == INC || Op == ISC) {
      changed = value + (Op == INC || Op == ISC ? 1 : -1);
    } else if constexpr (Op == ASL || Op == SLO || Op == ROL || Op == RLA) {
      changed = value << 1 | (Op == ROL || Op == RLA ? carry : 0);
      carry = value >> 7;
    } else {
      changed = value >> 1 | (Op == ROR || Op == RRA ? carry << 7 : 0);
      carry = value & 1;
    }
    result = changed;
    switch (Op) {
      case DCP: compare(a, changed); break;
      case ISC: subtract(changed, is_decimal()); break;
      case RLA: result = a &= changed; break;
      case RRA: add(changed, is_decimal()); break;
      case SLO: result = a |= changed; break;
      case SRE: result = a ^= changed; break;
      default: break;
    }
    return changed;
  }

  // For operations without an operand.
  template <Operation Op> ENVBATCH_INLINE void act() {
    switch (Op) {
      case CLC: carry = 0; break;
      case SEC: carry = 1; break;
      case CLD: modes &= ~kDecimal; break;
      case SED: modes |= kDecimal; break;
      case CLI: modes &= ~kInterruptsOff; break;
      case SEI: modes |= kInterruptsOff; break;
      case CLV: overflow = 0; break;
      case DEX: result = x = std::uint8_t(x - 1); break;
      case DEY: result = y = std::uint8_t(y - 1); break;
      case INX: result = x = std::uint8_t(x + 1); break;
      case INY: result = y = std::uint8_t(y + 1); break;
      case TAX: result = x = a; break;
      case TAY: result = y = a; break;
      case TSX: result = x = sp; break;
      case TXA: result = a = x; break;
      case TYA: result = a = y; break;
      case TXS: sp = x; break;
      default: break;
    }
  }

 private:
  // The reference does decimal arithmetic on whole numbers, which shows when a digit exceeds 9.
  static std::uint8_t to_bcd(std::uint8_t number) { return number / 10 % 10 << 4 | number % 10; }

  ENVBATCH_INLINE void compare(unsigned left, unsigned right) {
    carry = left >= right;
    result = std::uint8_t(left - right);
  }

  ENVBATCH_INLINE void add(unsigned value, bool in_decimal) {
    unsigned sum = a + value + carry;
    if (in_decimal) {
      const int number = from_bcd(a) + from_bcd(value) + carry;
      sum = (number > 99) << 8 | to_bcd(number);
    }
    carry = sum >> 8;
    overflow = (a ^ sum) & (value ^ sum);
    result = a = sum & 0xFF;
  }

  ENVBATCH_INLINE void subtract(unsigned value, bool in_decimal) {
    const unsigned sum = a + (value ^ 0xFF) + carry;
    std::uint8_t difference = sum;
    if (in_decimal) {
      // With a hundred borrowed. Only digits above 9 can need more than that.
      const int number = 100 + from_bcd(a) - from_bcd(value) - !carry;
      difference = number >= 0 ? to_bcd(number % 100) : from_bcd(number & 0xFF);
      overflow = (a ^ difference) & (value ^ difference);
    } else {
      overflow = (a ^ difference) & (a ^ value);
    }
    carry = sum >> 8;
    result = a = difference;
  }

  ENVBATCH_INLINE void and_rotate(std::uint8_t value) {
    const unsigned both = a & value;
    result = a = both >> 1 | carry << 7;
    overflow = (both ^ a) << 1;
    carry = both >> 7;
    if (!is_decimal()) return;
    // Each digit that was 5 or more before the rotation is corrected by 6, without a carry between.
    carry = both >> 4 >= 5;
    const unsigned units = a + 6 * (both % 16 >= 5), tens = (a >> 4) + 6 * carry;
    a = tens % 16 << 4 | units % 16;
  }
};

}  // namespace envbatch::ENVBATCH_ISA::atari
