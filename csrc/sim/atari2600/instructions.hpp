// The 6507's instruction set.
#pragma once

#include <cstdint>

namespace envbatch::ENVBATCH_ISA::atari {

// clang-format off
enum Operation : std::uint8_t {
  // Those that read their operand.
  ADC, AND, BIT, CMP, CPX, CPY, EOR, LDA, LDX, LDY, NOP, ORA, SBC,
  ALR, ANC, ANE, ARR, LAS, LAX, LXA, SBX,
  // Those that write it.
  STA, STX, STY, SAX, SHA, SHS, SHX, SHY,
  // Those that do both.
  ASL, DEC, INC, LSR, ROL, ROR, DCP, ISC, RLA, RRA, SLO, SRE,
  // Branches.
  BCC, BCS, BEQ, BMI, BNE, BPL, BVC, BVS,
  // The rest.
  BRK, JAM, JMP, JSR, RTI, RTS, PHA, PHP, PLA, PLP,
  CLC, CLD, CLI, CLV, SEC, SED, SEI, DEX, DEY, INX, INY, TAX, TAY, TSX, TXA, TXS, TYA,
};

constexpr bool reads(Operation operation) { return operation < STA; }
constexpr bool writes(Operation operation) { return STA <= operation && operation < ASL; }
constexpr bool modifies(Operation operation) { return ASL <= operation && operation < BCC; }
constexpr bool branches(Operation operation) { return BCC <= operation && operation < BRK; }

enum Mode : std::uint8_t {
  kImp,  // implied, or the accumulator
  kImm, kRel, kZp, kZpX, kZpY, kIndX, kIndY,
  kAbs, kAbsX, kAbsY, kInd,
};

struct Instruction {
  Operation operation;
  Mode mode = kImp;

  constexpr int size() const { return mode == kImp ? 1 : mode < kAbs ? 2 : 3; }
  // Without those for crossing a page or taking a branch.
  constexpr int cycles() const;
};

inline constexpr Instruction kInstructions[256] = {
  {BRK},        {ORA, kIndX}, {JAM},        {SLO, kIndX},  // $00
  {NOP, kZp},   {ORA, kZp},   {ASL, kZp},   {SLO, kZp},
  {PHP},        {ORA, kImm},  {ASL},        {ANC, kImm},
  {NOP, kAbs},  {ORA, kAbs},  {ASL, kAbs},  {SLO, kAbs},
  {BPL, kRel},  {ORA, kIndY}, {JAM},        {SLO, kIndY},  // $10
  {NOP, kZpX},  {ORA, kZpX},  {ASL, kZpX},  {SLO, kZpX},
  {CLC},        {ORA, kAbsY}, {NOP},        {SLO, kAbsY},
  {NOP, kAbsX}, {ORA, kAbsX}, {ASL, kAbsX}, {SLO, kAbsX},
  {JSR, kAbs},  {AND, kIndX}, {JAM},        {RLA, kIndX},  // $20
  {BIT, kZp},   {AND, kZp},   {ROL, kZp},   {RLA, kZp},
  {PLP},        {AND, kImm},  {ROL},        {ANC, kImm},
  {BIT, kAbs},  {AND, kAbs},  {ROL, kAbs},  {RLA, kAbs},
  {BMI, kRel},  {AND, kIndY}, {JAM},        {RLA, kIndY},  // $30
  {NOP, kZpX},  {AND, kZpX},  {ROL, kZpX},  {RLA, kZpX},
  {SEC},        {AND, kAbsY}, {NOP},        {RLA, kAbsY},
  {NOP, kAbsX}, {AND, kAbsX}, {ROL, kAbsX}, {RLA, kAbsX},
  {RTI},        {EOR, kIndX}, {JAM},        {SRE, kIndX},  // $40
  {NOP, kZp},   {EOR, kZp},   {LSR, kZp},   {SRE, kZp},
  {PHA},        {EOR, kImm},  {LSR},        {ALR, kImm},
  {JMP, kAbs},  {EOR, kAbs},  {LSR, kAbs},  {SRE, kAbs},
  {BVC, kRel},  {EOR, kIndY}, {JAM},        {SRE, kIndY},  // $50
  {NOP, kZpX},  {EOR, kZpX},  {LSR, kZpX},  {SRE, kZpX},
  {CLI},        {EOR, kAbsY}, {NOP},        {SRE, kAbsY},
  {NOP, kAbsX}, {EOR, kAbsX}, {LSR, kAbsX}, {SRE, kAbsX},
  {RTS},        {ADC, kIndX}, {JAM},        {RRA, kIndX},  // $60
  {NOP, kZp},   {ADC, kZp},   {ROR, kZp},   {RRA, kZp},
  {PLA},        {ADC, kImm},  {ROR},        {ARR, kImm},
  {JMP, kInd},  {ADC, kAbs},  {ROR, kAbs},  {RRA, kAbs},
  {BVS, kRel},  {ADC, kIndY}, {JAM},        {RRA, kIndY},  // $70
  {NOP, kZpX},  {ADC, kZpX},  {ROR, kZpX},  {RRA, kZpX},
  {SEI},        {ADC, kAbsY}, {NOP},        {RRA, kAbsY},
  {NOP, kAbsX}, {ADC, kAbsX}, {ROR, kAbsX}, {RRA, kAbsX},
  {NOP, kImm},  {STA, kIndX}, {NOP, kImm},  {SAX, kIndX},  // $80
  {STY, kZp},   {STA, kZp},   {STX, kZp},   {SAX, kZp},
  {DEY},        {NOP, kImm},  {TXA},        {ANE, kImm},
  {STY, kAbs},  {STA, kAbs},  {STX, kAbs},  {SAX, kAbs},
  {BCC, kRel},  {STA, kIndY}, {JAM},        {SHA, kIndY},  // $90
  {STY, kZpX},  {STA, kZpX},  {STX, kZpY},  {SAX, kZpY},
  {TYA},        {STA, kAbsY}, {TXS},        {SHS, kAbsY},
  {SHY, kAbsX}, {STA, kAbsX}, {SHX, kAbsY}, {SHA, kAbsY},
  {LDY, kImm},  {LDA, kIndX}, {LDX, kImm},  {LAX, kIndX},  // $A0
  {LDY, kZp},   {LDA, kZp},   {LDX, kZp},   {LAX, kZp},
  {TAY},        {LDA, kImm},  {TAX},        {LXA, kImm},
  {LDY, kAbs},  {LDA, kAbs},  {LDX, kAbs},  {LAX, kAbs},
  {BCS, kRel},  {LDA, kIndY}, {JAM},        {LAX, kIndY},  // $B0
  {LDY, kZpX},  {LDA, kZpX},  {LDX, kZpY},  {LAX, kZpY},
  {CLV},        {LDA, kAbsY}, {TSX},        {LAS, kAbsY},
  {LDY, kAbsX}, {LDA, kAbsX}, {LDX, kAbsY}, {LAX, kAbsY},
  {CPY, kImm},  {CMP, kIndX}, {NOP, kImm},  {DCP, kIndX},  // $C0
  {CPY, kZp},   {CMP, kZp},   {DEC, kZp},   {DCP, kZp},
  {INY},        {CMP, kImm},  {DEX},        {SBX, kImm},
  {CPY, kAbs},  {CMP, kAbs},  {DEC, kAbs},  {DCP, kAbs},
  {BNE, kRel},  {CMP, kIndY}, {JAM},        {DCP, kIndY},  // $D0
  {NOP, kZpX},  {CMP, kZpX},  {DEC, kZpX},  {DCP, kZpX},
  {CLD},        {CMP, kAbsY}, {NOP},        {DCP, kAbsY},
  {NOP, kAbsX}, {CMP, kAbsX}, {DEC, kAbsX}, {DCP, kAbsX},
  {CPX, kImm},  {SBC, kIndX}, {NOP, kImm},  {ISC, kIndX},  // $E0
  {CPX, kZp},   {SBC, kZp},   {INC, kZp},   {ISC, kZp},
  {INX},        {SBC, kImm},  {NOP},        {SBC, kImm},
  {CPX, kAbs},  {SBC, kAbs},  {INC, kAbs},  {ISC, kAbs},
  {BEQ, kRel},  {SBC, kIndY}, {JAM},        {ISC, kIndY},  // $F0
  {NOP, kZpX},  {SBC, kZpX},  {INC, kZpX},  {ISC, kZpX},
  {SED},        {SBC, kAbsY}, {NOP},        {ISC, kAbsY},
  {NOP, kAbsX}, {SBC, kAbsX}, {INC, kAbsX}, {ISC, kAbsX},
};
// clang-format on

constexpr bool is_documented(std::uint8_t opcode) {
  const Operation operation = kInstructions[opcode].operation;
  if (operation == NOP) return opcode == 0xEA;
  return opcode % 4 != 3 && operation != JAM && operation != SHX && operation != SHY;
}

// There must be such a documented instruction.
constexpr std::uint8_t opcode_of(Operation operation, Mode mode) {
  int opcode = 0;
  while (kInstructions[opcode].operation != operation || kInstructions[opcode].mode != mode ||
         !is_documented(opcode)) {
    ++opcode;
  }
  return opcode;
}

// What a branch costs beyond its two cycles if it is taken. `from` is the address after it.
constexpr unsigned branch_cycles(unsigned from, unsigned to) {
  return (from ^ to) & 0xFF00 ? 2 : 1;
}

// A read takes one more if its index carries into the next page.
constexpr unsigned indexing_cycles(unsigned base, unsigned index) {
  return ((base & 0xFF) + index) >> 8;
}

constexpr int Instruction::cycles() const {
  switch (operation) {
    case BRK: return 7;
    case JSR:
    case RTI:
    case RTS: return 6;
    case JMP: return mode == kInd ? 5 : 3;
    case PHA:
    case PHP: return 3;
    case PLA:
    case PLP: return 4;
    default: break;
  }
  if (mode <= kRel) return 2;
  if (operation == LAX && mode == kZp) return 4;  // 3 on a real processor
  const int to_read = mode == kZp ? 3 : mode == kIndX ? 6 : mode == kIndY ? 5 : 4;
  const bool may_cross_page = mode == kIndY || mode == kAbsX || mode == kAbsY;
  return to_read + (may_cross_page && !reads(operation)) + 2 * modifies(operation);
}

}  // namespace envbatch::ENVBATCH_ISA::atari
