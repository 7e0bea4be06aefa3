#include "atari/cpu.hpp"

#include "atari/alu.hpp"

#define ENVBATCH_LIKELY(condition) __builtin_expect(bool(condition), 1)

namespace envbatch::ENVBATCH_ISA::atari {
namespace {

// Where the program counter is.
struct Whereabouts {
  // The program counter is the distance from here to the next instruction, in decoded instructions.
  std::uintptr_t origin;
  // An instruction that was fetched through the bus, followed by orders to fetch the next.
  Decoded fetched[4];
};

// Runs decoded instructions. Every call is inlined and its address is never taken, so that its
// members live in the host's registers.
//
// As in the reference, an instruction's cycles pass before any of its accesses.
class Interpreter {
 public:
  ENVBATCH_INLINE Interpreter(const Cpu& cpu, Bus& bus, Whereabouts& whereabouts, int instructions)
      : bus_(bus), whereabouts_(whereabouts), cycle_(cpu.cycle), remaining_(instructions) {
    alu_.a = cpu.a;
    alu_.x = cpu.x;
    alu_.y = cpu.y;
    alu_.sp = cpu.sp;
    alu_.set_status(cpu.status);
    jump(cpu.pc);
  }

  ENVBATCH_INLINE Cpu state() const {
    return {cycle_, pc(), alu_.a, alu_.x, alu_.y, alu_.sp, alu_.status()};
  }

  ENVBATCH_INLINE unsigned next_routine() const { return next_->routine; }

  // Gives whether to go on.
  template <std::size_t Number> ENVBATCH_INLINE bool run() {
    if constexpr (Number == kFetchRoutine || Number >= kRoutines.size) {
      fetch();
      return true;
    } else {
      constexpr Routine kRoutine = kRoutines.all[Number];
      execute<kRoutine.opcode, kRoutine.target>();
      return ENVBATCH_LIKELY(--remaining_ >= 0);
    }
  }

 private:
  struct Access {
    unsigned address;
    unsigned floating;  // the last byte on the bus before it
  };

  ENVBATCH_INLINE std::uint16_t pc() const {
    return (reinterpret_cast<std::uintptr_t>(next_) - whereabouts_.origin) / sizeof(Decoded);
  }

  ENVBATCH_INLINE void go_to(const Decoded* code, unsigned address) {
    next_ = code;
    whereabouts_.origin = reinterpret_cast<std::uintptr_t>(code) - address * sizeof(Decoded);
  }

  ENVBATCH_INLINE void jump(unsigned address) {
    const bool is_rom = ENVBATCH_LIKELY(is_cartridge(address));
    go_to(is_rom ? bus_.mapper.code_at(address) : &whereabouts_.fetched[1], address);
  }

  ENVBATCH_INLINE void fetch() {
    const unsigned address = pc();
    jump(address);
    if (next_->routine != kFetchRoutine) return;
    whereabouts_.fetched[0] = fetch_through(bus_, address, cycle_);
    go_to(whereabouts_.fetched, address);
  }

  [[gnu::noinline]] static Decoded fetch_through(Bus& bus, unsigned address, std::int64_t cycle) {
    const std::uint8_t opcode = bus.read(address, cycle, 0);
    const Instruction instruction = kInstructions[opcode];
    cycle += instruction.cycles();
    const unsigned low = instruction.size() > 1 ? bus.read(address + 1, cycle, opcode) : 0;
    const unsigned high = instruction.size() > 2 ? bus.read(address + 2, cycle, low) : 0;
    return {general_routine(opcode), std::uint16_t(high << 8 | low)};
  }

  // Where `InFirstPages`, the address is known to be below $200.
  template <bool InFirstPages> ENVBATCH_INLINE std::uint8_t read(Access access) {
    const auto [address, floating] = access;
    if constexpr (InFirstPages) {
      if (ENVBATCH_LIKELY(address & 0x80)) return bus_.riot.ram[address & 0x7F];
      return bus_.read(address, cycle_, floating);
    } else {
      if (ENVBATCH_LIKELY(bus_.mapper.is_plain(address))) return bus_.mapper.rom_at(address);
      if (ENVBATCH_LIKELY(is_ram(address))) return bus_.riot.ram[address & 0x7F];
      const std::uint8_t value = bus_.read(address, cycle_, floating);
      if (is_cartridge(address)) jump(pc());  // the bank may have changed
      return value;
    }
  }

  template <bool InFirstPages> ENVBATCH_INLINE void write(unsigned address, std::uint8_t value) {
    if (ENVBATCH_LIKELY(InFirstPages ? address & 0x80 : is_ram(address))) {
      bus_.riot.ram[address & 0x7F] = value;
      return;
    }
    cycle_ = bus_.write(address, value, cycle_);
    if (bus_.tia.is_between_frames()) remaining_ = 0;
    if (!InFirstPages && is_cartridge(address)) jump(pc());
  }

  template <Target Where> ENVBATCH_INLINE void write_tia(unsigned operand, std::uint8_t value) {
    const unsigned address = operand & 0xFF;
    if (!ENVBATCH_LIKELY(bus_.tia.can_queue(cycle_))) {
      write<true>(address, value);
    } else if constexpr (Where == kWsync) {
      bus_.tia.touch(cycle_);
      cycle_ = next_line<std::uint32_t>(cycle_);
    } else {
      bus_.tia.queue<WriteKind(Where - kTiaValue)>(address, value & operand >> 8, cycle_);
    }
  }

  ENVBATCH_INLINE void push(std::uint8_t value) { write<true>(0x100 | alu_.sp--, value); }

  // The TIA can halt the processor only after a read.
  ENVBATCH_INLINE void push_again(std::uint8_t value) {
    const unsigned address = 0x100 | alu_.sp--;
    write<true>((address & 0xBF) == kWSYNC ? address + (kRSYNC - kWSYNC) : address, value);
  }

  ENVBATCH_INLINE std::uint8_t peek_stack(unsigned floating) {
    return read<true>({0x100u | alu_.sp, floating});
  }

  ENVBATCH_INLINE std::uint8_t pull(unsigned floating) {
    ++alu_.sp;
    return peek_stack(floating);
  }

  ENVBATCH_INLINE unsigned pull_address(unsigned floating) {
    const unsigned low = pull(floating);
    return low | pull(low) << 8;
  }

  template <bool InFirstPages>
  ENVBATCH_INLINE unsigned read_address(unsigned low_at, unsigned high_at, unsigned floating) {
    const unsigned low = read<InFirstPages>({low_at, floating});
    return low | read<InFirstPages>({high_at, low}) << 8;
  }

  template <Operation Op> ENVBATCH_INLINE Access indexed(unsigned base, unsigned index) {
    if constexpr (reads(Op)) cycle_ += ((base & 0xFF) + index) >> 8;
    return {base + index, base >> 8};
  }

  template <Operation Op, Mode M> ENVBATCH_INLINE Access locate(unsigned operand) {
    if constexpr (M == kZp) return {operand, operand};
    if constexpr (M == kZpX) return {std::uint8_t(operand + alu_.x), operand};
    if constexpr (M == kZpY) return {std::uint8_t(operand + alu_.y), operand};
    if constexpr (M == kAbs) return {operand, operand >> 8};
    if constexpr (M == kAbsX) return indexed<Op>(operand, alu_.x);
    if constexpr (M == kAbsY) return indexed<Op>(operand, alu_.y);
    // The reference's pointers do not wrap round the zero page.
    if constexpr (M == kIndX) {
      const unsigned pointer = std::uint8_t(operand + alu_.x);
      return indexed<Op>(read_address<true>(pointer, pointer + 1, operand), 0);
    }
    if constexpr (M == kIndY) {
      return indexed<Op>(read_address<true>(operand, operand + 1, operand), alu_.y);
    }
  }

  template <Operation Op, Mode M> ENVBATCH_INLINE void access_memory(unsigned operand) {
    constexpr bool kZeroPage = M == kZp || M == kZpX || M == kZpY;
    const Access access = locate<Op, M>(operand);
    if constexpr (reads(Op)) {
      alu_.use<Op>(read<kZeroPage>(access));
    } else if constexpr (writes(Op)) {
      write<kZeroPage>(access.address, alu_.stored<Op>(access.address >> 8));
    } else {
      write<kZeroPage>(access.address, alu_.modify<Op>(read<kZeroPage>(access)));
    }
  }

  template <Operation Op> ENVBATCH_INLINE void access_ram(std::uint8_t& byte) {
    if constexpr (reads(Op)) alu_.use<Op>(byte);
    if constexpr (writes(Op)) byte = alu_.stored<Op>(0);
    if constexpr (modifies(Op)) byte = alu_.modify<Op>(byte);
  }

  template <Target Where> ENVBATCH_INLINE void branch(unsigned operand) {
    if constexpr (Where == kNearby) {
      next_ += std::int8_t(operand);
      cycle_ += operand >> 8;
    } else {
      const unsigned from = pc(), to = from + std::int8_t(operand);
      cycle_ += (from ^ to) & 0xFF00 ? 2 : 1;
      jump(to);
    }
  }

  // Several of these read a byte that they do not use, which matters if it is not memory.
  template <std::uint8_t Opcode> ENVBATCH_INLINE void control(unsigned operand) {
    constexpr Operation kOp = kInstructions[Opcode].operation;
    if constexpr (kOp == JMP && kInstructions[Opcode].mode == kAbs) {
      jump(operand);
    } else if constexpr (kOp == JMP) {
      const unsigned next_in_page = (operand & 0xFF00) | ((operand + 1) & 0xFF);
      jump(read_address<false>(operand, next_in_page, operand >> 8));
    } else if constexpr (kOp == JSR) {
      const unsigned last_byte = pc() - 1;
      peek_stack(operand);
      push(last_byte >> 8);
      push_again(last_byte);
      jump(operand);
    } else if constexpr (kOp == RTS) {
      const unsigned last_byte = pull_address(peek_stack(Opcode));
      read<false>({last_byte, last_byte >> 8});
      jump(last_byte + 1);
    } else if constexpr (kOp == BRK) {
      const unsigned skipped = pc();
      read<false>({skipped, Opcode});
      push((skipped + 1) >> 8);
      push_again(skipped + 1);
      push_again(alu_.status());
      alu_.act<SEI>();
      jump(read_address<false>(0xFFFE, 0xFFFF, 0));
    } else if constexpr (kOp == RTI) {
      const unsigned status = pull(peek_stack(Opcode));
      alu_.set_status(status);
      jump(pull_address(status));
    } else if constexpr (kOp == PHA || kOp == PHP) {
      push(kOp == PHA ? alu_.a : alu_.status());
    } else if constexpr (kOp == PLA) {
      alu_.use<LDA>(pull(peek_stack(Opcode)));
    } else if constexpr (kOp == PLP) {
      alu_.set_status(pull(peek_stack(Opcode)));
    } else if constexpr (kOp == JAM) {
      jump(pc() - 1);
      remaining_ = 0;
    } else {
      alu_.act<kOp>();
    }
  }

  template <std::uint8_t Opcode, Target Where> ENVBATCH_INLINE void execute() {
    constexpr Instruction kInstruction = kInstructions[Opcode];
    constexpr Operation kOp = kInstruction.operation;
    constexpr int kSize = kInstruction.size(), kCycles = kInstruction.cycles();
    const unsigned operand = next_->operand;
    next_ += kSize;
    cycle_ += kCycles;

    if constexpr (branches(kOp)) {
      if (alu_.takes_branch<kOp>()) branch<Where>(operand);
    } else if constexpr (kInstruction.mode == kImp && modifies(kOp)) {
      alu_.a = alu_.modify<kOp>(alu_.a);
    } else if constexpr (kInstruction.mode == kImp || kOp == JMP || kOp == JSR) {
      control<Opcode>(operand);
    } else if constexpr (kInstruction.mode == kImm) {
      alu_.use<kOp>(operand);
    } else if constexpr (Where == kAnywhere) {
      access_memory<kOp, kInstruction.mode>(operand);
    } else if constexpr (Where == kRam) {
      access_ram<kOp>(bus_.riot.ram[operand]);
    } else {
      write_tia<Where>(operand, alu_.stored<kOp>(0));
    }
  }

  Bus& bus_;
  Whereabouts& whereabouts_;
  const Decoded* next_;
  std::int64_t cycle_;
  int remaining_;  // after the instruction that is running
  Alu alu_;
};

}  // namespace

void Cpu::reset(Bus& bus) {
  *this = {};
  const unsigned low = bus.read(0xFFFC, 0, 0);
  pc = low | bus.read(0xFFFD, 0, 0) << 8;
}

// Each routine ends in a jump of its own to the next, which the host predicts far better than it
// does a switch's one shared jump.
// clang-format off
#define ENVBATCH_16(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) \
  each(n##6) each(n##7) each(n##8) each(n##9) each(n##A) each(n##B) each(n##C) each(n##D) \
  each(n##E) each(n##F)
#define ENVBATCH_64(each, n, a, b, c, d) \
  ENVBATCH_16(each, n##a) ENVBATCH_16(each, n##b) ENVBATCH_16(each, n##c) ENVBATCH_16(each, n##d)
#define ENVBATCH_256(each, n) ENVBATCH_64(each, n, 0, 1, 2, 3) ENVBATCH_64(each, n, 4, 5, 6, 7) \
  ENVBATCH_64(each, n, 8, 9, A, B) ENVBATCH_64(each, n, C, D, E, F)
#define ENVBATCH_ROUTINES(each) ENVBATCH_256(each, 0x0) ENVBATCH_64(each, 0x1, 0, 1, 2, 3)
#define ENVBATCH_ADDRESS(number) &&routine_##number,
#define ENVBATCH_ROUTINE(number) \
  routine_##number: \
  if (!interpreter.run<number>()) goto stop; \
  goto* kAddresses[interpreter.next_routine()];
// clang-format on

void Cpu::run(Bus& bus, int instructions) {
  static const void* const kAddresses[] = {ENVBATCH_ROUTINES(ENVBATCH_ADDRESS)};
  static_assert(std::size(kAddresses) >= kRoutines.size);

  Whereabouts whereabouts;
  Interpreter interpreter(*this, bus, whereabouts, instructions - 1);
  goto* kAddresses[interpreter.next_routine()];
  ENVBATCH_ROUTINES(ENVBATCH_ROUTINE)
stop:
  *this = interpreter.state();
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
  return cycle >= 0 && is_sane_cycle(cycle) ? nullptr : "the processor is at an impossible time";
}

}  // namespace envbatch::ENVBATCH_ISA::atari
