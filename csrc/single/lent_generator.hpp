// The state of a `numpy.random.Generator`, which Python code and native code draw from in turn.
#pragma once

#include <cstdint>
#include <cstring>

#include "core/random.hpp"

namespace envbatch::single {

class LentGenerator {
 public:
  // How NumPy lays out a PCG64. Python checks that against the state that NumPy reports.
  struct Memory {
    Pcg64::Halves* state_and_increment;
    std::uint32_t has_spare, spare;
  };

  LentGenerator() = default;
  explicit LentGenerator(Memory* memory) : memory_(memory) {}

  const void* address() const { return memory_; }

  Pcg64 read() const {
    return {reordered(memory_->state_and_increment[0]), reordered(memory_->state_and_increment[1]),
            memory_->has_spare, memory_->spare};
  }

  // What it draws is gone from NumPy's generator once it has been destroyed.
  class Draws : public Pcg64 {
   public:
    explicit Draws(const LentGenerator& lender) : Pcg64(lender.read()), memory_(*lender.memory_) {}
    Draws(const Draws&) = delete;
    ~Draws() {
      memory_.state_and_increment[0] = reordered(state);
      memory_.has_spare = has_spare;
      memory_.spare = spare;
    }

    // `Generator.integers(low, high)`, which draws nothing if there is no choice.
    std::uint32_t between(std::uint32_t low, std::uint32_t high) {
      return high - low > 1 ? low + below(high - low) : low;
    }

   private:
    Memory& memory_;
  };

  Draws draws() const { return Draws(*this); }

 private:
  // Between our order and NumPy's. Microsoft's compiler has no 128-bit integers, and NumPy's
  // stand-in for them has its high half first.
  static Pcg64::Halves reordered(const Pcg64::Halves& halves) {
#if defined(_WIN32)
    return {halves[1], halves[0]};
#else
    return halves;
#endif
  }

  Memory* memory_ = nullptr;
};

}  // namespace envbatch::single
