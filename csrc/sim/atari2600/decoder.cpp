#include "sim/atari2600/decoder.hpp"

#include <algorithm>
#include <optional>

#include "sim/atari2600/alu.hpp"
#include "sim/atari2600/bus.hpp"
#include "sim/atari2600/routines.hpp"

namespace envbatch::ENVBATCH_ISA::atari {
namespace {

// The quick routines in the order of their steps, so that a search finds one.
class RoutineIndex {
 public:
  static std::uint64_t extend(std::uint64_t key, Step step) {
    return key << 16 | step.target << 8 | step.opcode;
  }

  RoutineIndex() {
    for (std::size_t number = 0; number < kQuickRoutines.size; ++number) {
      const Routine& routine = kQuickRoutines.all[number];
      std::uint64_t key = 0;
      for (std::size_t step = 0; step < routine.size; ++step)
        key = extend(key, routine.steps[step]);
      entries_.emplace_back(key, kFirstQuickRoutine + number);
    }
    std::sort(entries_.begin(), entries_.end());
  }

  std::optional<std::uint16_t> find(std::uint64_t key) const {
    const auto found = std::lower_bound(entries_.begin(), entries_.end(), Entry(key, 0));
    if (found == entries_.end() || found->first != key) return std::nullopt;
    return found->second;
  }

 private:
  using Entry = std::pair<std::uint64_t, std::uint16_t>;
  std::vector<Entry> entries_;
};

class Decoder {
 public:
  Decoder(const std::uint8_t* rom, Stretch stretch, Program& program)
      : rom_(rom), stretch_(stretch), program_(program), plans_(stretch.end) {}

  // Backwards, since the best routine for an instruction depends on those that follow.
  void decode_all() {
    for (unsigned place = stretch_.end; place-- > stretch_.begin;) {
      if (!fits(place) || branches_out(place)) continue;
      Decoded& decoded = program_.code[place];
      decoded = {general_routine(rom_[place]), std::uint16_t(operand_at(place))};
      plans_[place].routines = 1 + plans_[after(place)].routines;
      if (const std::optional<TimerLoop> loop = timer_loop_at(place)) {
        decoded = {kTimerLoopRoutine, std::uint16_t(program_.timer_loops.size())};
        program_.timer_loops.push_back(*loop);
      } else {
        quicken(place);
      }
    }
  }

 private:
  // What is known of the code from one place on, if no branch is taken.
  struct Plan {
    Target target = kAnywhere;
    int unchecked = 0;  // instructions before the allowance is looked at
    int routines = 0;
  };

  Instruction instruction_at(unsigned place) const { return kInstructions[rom_[place]]; }
  unsigned after(unsigned place) const { return place + instruction_at(place).size(); }
  bool fits(unsigned place) const { return after(place) < stretch_.end; }
  unsigned destination_of(unsigned place) const { return place + 2 + std::int8_t(rom_[place + 1]); }

  unsigned operand_at(unsigned place) const {
    const int size = instruction_at(place).size();
    return (size > 1 ? rom_[place + 1] : 0) | (size > 2 ? rom_[place + 2] << 8 : 0);
  }

  bool branches_to(unsigned place, unsigned destination) const {
    return fits(place) && instruction_at(place).mode == kRel &&
           destination_of(place) == destination;
  }

  bool branches_out(unsigned place) const {
    return instruction_at(place).mode == kRel &&
           (destination_of(place) < stretch_.begin || destination_of(place) >= stretch_.end);
  }

  bool is_own_rom(unsigned address, unsigned highest_index) const {
    const unsigned place = stretch_.begin / kBankSize * kBankSize + address % kBankSize;
    return stretch_.is_whole_bank && is_cartridge(address) && place >= stretch_.begin &&
           place + highest_index < stretch_.end;
  }

  Target target_at(unsigned place) const {
    const auto [operation, mode] = instruction_at(place);
    const unsigned operand = operand_at(place);
    if (branches_to(after(place), place)) {
      const Operation branch = instruction_at(after(place)).operation;
      const bool counts = operation == DEX || operation == DEY;
      if (counts && branch == BNE) return kDelayToZero;
      if (counts && branch == BPL) return kDelayToSign;
      if (operation == SBC && mode == kImm && operand == kClocksPerDelayRound && branch == BCS) {
        return kDelayToBorrow;
      }
    }
    if (operation == JMP || operation == JSR) return kProcessor;
    switch (mode) {
      case kZp:
      case kAbs: return target_of_address(operation, operand);
      case kZpX:
      case kZpY: return kMemory;
      case kAbsX:
      case kAbsY: return reads(operation) && is_own_rom(operand, 0xFF) ? kRom : kMemory;
      case kIndY: return operand >= 0x80 && operand < 0xFF ? kMemory : kAnywhere;
      default: return kProcessor;
    }
  }

  Target target_of_address(Operation operation, unsigned address) const {
    if (is_ram(address)) return kRam;
    if (is_cartridge(address)) return reads(operation) && is_own_rom(address, 0) ? kRom : kMemory;
    if (!is_tia(address)) return kAnywhere;
    if (reads(operation)) return address & 8 ? kInput : kAnywhere;
    if (address < kWSYNC || address >= kRegisterAddresses) return kAnywhere;
    return address == kWSYNC ? kWsync : Target(kTiaValue + int(write_kind(address)));
  }

  void quicken(unsigned place) {
    const Operation operation = instruction_at(place).operation;
    // The delay loop before a branch reads this, even if the branch gets no quick routine.
    if (branches(operation))
      program_.code[place].operand |= branch_cycles(after(place), destination_of(place)) << 8;

    const Target target = target_at(place);
    const int unchecked = plans_[after(place)].unchecked + 1;
    if (!has_quick_routine({rom_[place], target}) || unchecked >= kLongestRun) return;
    const bool jumps = operation == JMP || operation == JSR || operation == RTS;
    plans_[place].target = target;
    plans_[place].unchecked = jumps ? 0 : unchecked;
    choose_routine(place);
  }

  void choose_routine(unsigned first) {
    std::uint64_t key = 0;
    unsigned place = first;
    for (std::size_t step = 0; step < Routine::kMostSteps; ++step) {
      if (plans_[place].target == kAnywhere) return;
      key = RoutineIndex::extend(key, {rom_[place], plans_[place].target});
      place = after(place);
      const std::optional<std::uint16_t> routine = index_.find(key);
      if (!routine || 1 + plans_[place].routines > plans_[first].routines) continue;
      program_.code[first].routine = *routine;
      plans_[first].routines = 1 + plans_[place].routines;
    }
  }

  // A read of the timer, perhaps a test against a constant, and a branch back.
  std::optional<TimerLoop> timer_loop_at(unsigned place) const {
    const Instruction read = instruction_at(place);
    const unsigned address = operand_at(place);
    const bool loads = read.operation == LDA || read.operation == LDX || read.operation == LDY;
    if (!(loads || read.operation == BIT) || read.mode != kAbs || !is_timer(address)) return {};

    TimerLoop loop{program_.code[place], read.cycles(), 0, -1, read.cycles(), 2};
    unsigned last = after(place);
    const Operation comparison = read.operation == LDA ? CMP : read.operation == LDX ? CPX : CPY;
    std::optional<unsigned> compared;
    if (loads && rom_[last] == opcode_of(comparison, kImm) && fits(last)) {
      compared = operand_at(last);
      loop.cycles += instruction_at(last).cycles();
      ++loop.instructions;
      last = after(last);
    }
    if (!branches_to(last, place)) return {};
    loop.cycles += instruction_at(last).cycles() + branch_cycles(after(last), place);

    const Operation branch = instruction_at(last).operation;
    for (int value = 0, low = 0; value < 256; ++value) {
      const std::uint8_t result = value - compared.value_or(0);
      const bool repeats = (branch == BPL && result < 0x80) || (branch == BMI && result >= 0x80) ||
                           (branch == BNE && loads && result != 0) ||
                           (branch == BCS && compared && unsigned(value) >= *compared);
      if (!repeats) {
        low = value + 1;
      } else if (value - low > loop.high - loop.low) {
        loop.low = low;
        loop.high = value;
      }
    }
    return loop;
  }

  const std::uint8_t* rom_;
  Stretch stretch_;
  Program& program_;
  std::vector<Plan> plans_;
  RoutineIndex index_;
};

}  // namespace

void decode(const std::uint8_t* rom, Stretch stretch, Program& program) {
  Decoder(rom, stretch, program).decode_all();
}

}  // namespace envbatch::ENVBATCH_ISA::atari
