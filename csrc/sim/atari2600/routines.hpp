// The routines that run decoded code, and their numbers.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "sim/atari2600/instructions.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// What the decoder expects an instruction to touch.
enum Target : std::uint8_t {
  kAnywhere,   // no quick routine takes it
  kProcessor,  // it names no memory
  kRam,        // a fixed address from $80 to $FF
  kRom,        // plain ROM in the instruction's own bank, whatever the index
  kMemory,     // an address that the routine has to check first
  kInput,      // INPT0 to INPT5
  kWsync,
  // The TIA's other registers, in the order of WriteKind.
  kTiaValue,
  kTiaStrobe,
  kTiaGraphics0,
  kTiaGraphics1,
  kTiaClearMotion,
  // It counts down, and the next instruction branches back to it: BNE, BPL or BCS.
  kDelayToZero,
  kDelayToSign,
  kDelayToBorrow,
  kTargets,
};

constexpr bool is_delay_loop(Target target) { return target >= kDelayToZero; }

// Games place an object by taking this from its position in a loop of five cycles.
inline constexpr unsigned kClocksPerDelayRound = 15;

struct Step {
  std::uint8_t opcode = 0;
  Target target = kAnywhere;

  constexpr Step() = default;
  constexpr Step(std::uint8_t opcode, Target target) : opcode(opcode), target(target) {}
  constexpr Step(Operation operation, Mode mode = kImp, Target target = kProcessor)
      : opcode(opcode_of(operation, mode)), target(target) {}
};

constexpr bool has_quick_routine(Step step) {
  const auto [operation, mode] = kInstructions[step.opcode];
  if (!is_documented(step.opcode) || mode == kIndX || mode == kInd) return false;
  if (operation == BRK || operation == RTI || operation == PLP) return false;
  const bool names_memory = mode >= kZp && operation != JMP && operation != JSR;
  switch (step.target) {
    case kProcessor: return !names_memory;
    case kRam: return names_memory && (mode == kZp || mode == kAbs);
    case kRom: return reads(operation) && mode >= kAbs;
    case kMemory: return names_memory && mode != kZp;
    case kInput: return reads(operation) && mode == kZp;
    case kWsync: return writes(operation) && mode == kZp;
    case kTiaValue ... kTiaClearMotion: return writes(operation) && (mode == kZp || mode == kAbs);
    case kDelayToZero:
    case kDelayToSign: return operation == DEX || operation == DEY;
    case kDelayToBorrow: return operation == SBC && mode == kImm;
    default: return false;
  }
}

// Instructions that follow one another, and run without a jump in between.
struct Routine {
  static constexpr std::size_t kMostSteps = 4;
  Step steps[kMostSteps]{};
  std::size_t size = 0;
};

struct QuickRoutines {
  using Steps = std::initializer_list<Step>;

  Routine all[1024]{};
  std::size_t size = 0;

  constexpr void add(Steps steps) {
    Routine& routine = all[size++];
    for (const Step& step : steps) routine.steps[routine.size++] = step;
  }

  constexpr void add_all(Steps firsts, Steps seconds) {
    for (const Step& first : firsts) {
      for (const Step& second : seconds) add({first, second});
    }
  }
};

// The commonest ways in which instructions follow one another.
constexpr void add_idioms(QuickRoutines& routines) {
  using Steps = QuickRoutines::Steps;
  const Step constant{LDA, kImm}, variable{LDA, kZp, kRam}, pointed{LDA, kIndY, kMemory};
  const Step set{STA, kZp, kTiaValue}, strobe{STA, kZp, kTiaStrobe}, wsync{STA, kZp, kWsync};
  const Step draw0{STA, kZp, kTiaGraphics0}, draw1{STA, kZp, kTiaGraphics1};
  const Step keep{STA, kZp, kRam}, mask{AND, kImm}, subtract{SBC, kZp, kRam};

  const Steps loads = {constant,
                       variable,
                       pointed,
                       {LDA, kZpX, kMemory},
                       {LDA, kAbsX, kRom},
                       {LDA, kAbsY, kRom},
                       {LDA, kAbsY, kMemory}};
  const Steps stores = {set, strobe, wsync, draw0, draw1, keep};
  const Steps index_work = {
      DEX, DEY, INY, TAX, TAY, {LDX, kZp, kRam}, {LDY, kZp, kRam}, {LDX, kImm}, {LDY, kImm}};
  const Steps counts = {DEX, DEY, {DEC, kZp, kRam}, variable, mask};
  const Steps comparisons = {{CMP, kImm},      {CMP, kZp, kRam}, {CPX, kImm},
                             {CPX, kZp, kRam}, {CPY, kImm},      {CPY, kZp, kRam}};
  const Step bcc{BCC, kRel}, bcs{BCS, kRel}, beq{BEQ, kRel}, bne{BNE, kRel};
  const Step bmi{BMI, kRel}, bpl{BPL, kRel};

  routines.add_all(loads, stores);
  routines.add_all(stores, stores);
  routines.add_all(stores, {constant, variable, pointed});
  routines.add_all({set, wsync, draw0, draw1, keep}, index_work);
  routines.add_all({variable, pointed, {LDA, kZpX, kMemory}}, {TAX, TAY, mask, {CMP, kImm}});
  routines.add_all({TAX, TAY, {LDX, kZp, kRam}, {LDY, kZp, kRam}}, loads);
  routines.add_all(counts, {beq, bne, bmi, bpl});
  routines.add_all(comparisons, {beq, bne, bcc, bcs});
  routines.add_all({bcc, bcs, beq, bne, bmi, bpl}, {constant, variable, pointed});
  routines.add_all({mask, {STA, kZpX, kMemory}}, {keep, set, DEX});
  routines.add_all({SEC}, {subtract, {SBC, kImm}});
  routines.add_all({CLC}, {{ADC, kZp, kRam}, {ADC, kImm}});
  routines.add_all({NOP}, {variable, {JMP, kAbs}});
  for (const Step& load : {variable, Step(TXA), Step(TYA)}) routines.add({load, SEC, subtract});
  for (const Step& branch : {beq, bne}) routines.add({variable, mask, branch});
  for (const Step& branch : {beq, bne, bcc, bcs}) routines.add({variable, {CMP, kImm}, branch});
  for (const Step& load : loads) routines.add({load, set, load, set});
  for (const Step step : {ASL, LSR, NOP}) {
    routines.add({step, step});
    routines.add({step, step, step});
    routines.add({step, step, step, step});
  }
  routines.add({{DEX, kImp, kDelayToZero}, bne});
  routines.add({{DEY, kImp, kDelayToZero}, bne});
  routines.add({{DEX, kImp, kDelayToSign}, bpl});
  routines.add({{DEY, kImp, kDelayToSign}, bpl});
  routines.add({{SBC, kImm, kDelayToBorrow}, bcs});
}

inline constexpr QuickRoutines kQuickRoutines = [] {
  QuickRoutines routines;
  for (int opcode = 0; opcode < 256; ++opcode) {
    for (int target = 0; target < kTargets; ++target) {
      const Step step{std::uint8_t(opcode), Target(target)};
      if (has_quick_routine(step)) routines.add({step});
    }
  }
  add_idioms(routines);
  return routines;
}();

// For code that has not been decoded, and has to be fetched through the bus.
inline constexpr std::uint16_t kStopRoutine = 0;
constexpr std::uint16_t general_routine(std::uint8_t opcode) { return 1 + opcode; }
inline constexpr std::uint16_t kTimerLoopRoutine = 257;
inline constexpr std::uint16_t kFirstQuickRoutine = 258;
inline constexpr std::size_t kRoutineCount = kFirstQuickRoutine + kQuickRoutines.size;

}  // namespace envbatch::ENVBATCH_ISA::atari
