// A number type that holds one float64 for each of several envs, on the compiler's vector
// extensions. Every operation rounds as its scalar twin does, so the width never shows in a result.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace envbatch::ENVBATCH_ISA {

#if defined(__AVX512F__)
inline constexpr std::size_t kRegisterWidth = 8;
#elif defined(__AVX2__)
inline constexpr std::size_t kRegisterWidth = 4;
#else
inline constexpr std::size_t kRegisterWidth = 2;
#endif

// Physics is one long chain of dependent operations. Several registers at once give the processor
// independent chains to overlap.
inline constexpr std::size_t kRegisters = 2;
inline constexpr std::size_t kLanes = kRegisterWidth * kRegisters;

using Doubles = double __attribute__((vector_size(8 * kRegisterWidth)));
using Bits = std::uint64_t __attribute__((vector_size(8 * kRegisterWidth)));
using Floats = float __attribute__((vector_size(4 * kRegisterWidth)));

// Applies `operation` to the matching registers of its arguments.
template <class Result, class Operation, class... Arguments>
Result each_register(Operation operation, const Arguments&... arguments) {
  Result result;
#pragma GCC unroll 8
  for (std::size_t index = 0; index < kRegisters; ++index) {
    result.registers[index] = operation(arguments.registers[index]...);
  }
  return result;
}

// True or false in each lane, as all bits set or clear.
struct Mask {
  Bits registers[kRegisters];

  static Mask none() { return {}; }

  friend Mask operator&(const Mask& a, const Mask& b) {
    return each_register<Mask>([](Bits x, Bits y) { return x & y; }, a, b);
  }
  friend Mask operator|(const Mask& a, const Mask& b) {
    return each_register<Mask>([](Bits x, Bits y) { return x | y; }, a, b);
  }
};

// Bit i is lane i.
inline unsigned lane_bits(Bits lanes) {
#if defined(__AVX512F__)
  return _mm512_movepi64_mask((__m512i)lanes);
#elif defined(__AVX2__)
  return _mm256_movemask_pd((__m256d)lanes);
#elif defined(__SSE2__)
  return _mm_movemask_pd((__m128d)lanes);
#elif defined(__aarch64__)
  return vaddvq_u64((uint64x2_t)(lanes & Bits{1, 2}));
#else
  return (lanes[0] & 1) | (lanes[1] & 2);
#endif
}

inline std::uint32_t lane_bits(const Mask& mask) {
  std::uint32_t bits = 0;
#pragma GCC unroll 8
  for (std::size_t index = 0; index < kRegisters; ++index) {
    bits |= lane_bits(mask.registers[index]) << index * kRegisterWidth;
  }
  return bits;
}

inline bool any(const Mask& mask) {
  Bits merged{};
#pragma GCC unroll 8
  for (const Bits& bits : mask.registers) merged |= bits;
#if defined(__aarch64__)
  return vget_lane_u64((uint64x1_t)vmovn_u64((uint64x2_t)merged), 0) != 0;
#else
  return lane_bits(merged) != 0;
#endif
}

template <class Register> [[gnu::always_inline]] inline Doubles widened(Register values) {
#if defined(__aarch64__)
  // GCC would widen the lanes one by one.
  if constexpr (std::is_same_v<Register, Floats>) return vcvt_f64_f32(values);
#endif
  return __builtin_convertvector(values, Doubles);
}

// `Exact` chooses between the C library's functions and the faster ones of simd_maths.hpp.
template <bool Exact> struct Lanes {
  static constexpr bool kExact = Exact;

  Doubles registers[kRegisters];

  Lanes() = default;
  // GCC would copy the struct in 16-byte pieces, and reading those back as one register stalls.
  Lanes(const Lanes& other) { *this = other; }
  Lanes& operator=(const Lanes& other) {
#pragma GCC unroll 8
    for (std::size_t index = 0; index < kRegisters; ++index) {
      registers[index] = other.registers[index];
    }
    return *this;
  }

  Lanes(double value) {
#pragma GCC unroll 8
    for (Doubles& part : registers) part = value - Doubles{};
  }

  template <class T> static Lanes load(const T* values) {
    Lanes result;
#pragma GCC unroll 8
    for (std::size_t index = 0; index < kRegisters; ++index) {
      typedef T Source __attribute__((vector_size(sizeof(T) * kRegisterWidth)));
      Source source;
      std::memcpy(&source, values + index * kRegisterWidth, sizeof source);
      result.registers[index] = widened(source);
    }
    return result;
  }

  template <class T> void store(T* values) const {
#pragma GCC unroll 8
    for (std::size_t index = 0; index < kRegisters; ++index) {
      typedef T Target __attribute__((vector_size(sizeof(T) * kRegisterWidth)));
      const Target target = __builtin_convertvector(registers[index], Target);
      std::memcpy(values + index * kRegisterWidth, &target, sizeof target);
    }
  }

#define ENVBATCH_OPERATOR(Result, Register, symbol)                                              \
  friend Result operator symbol(const Lanes& a, const Lanes& b) {                                \
    return each_register<Result>([](Doubles x, Doubles y) { return (Register)(x symbol y); }, a, \
                                 b);                                                             \
  }
  ENVBATCH_OPERATOR(Lanes, Doubles, +)
  ENVBATCH_OPERATOR(Lanes, Doubles, -)
  ENVBATCH_OPERATOR(Lanes, Doubles, *)
  ENVBATCH_OPERATOR(Lanes, Doubles, /)
  ENVBATCH_OPERATOR(Mask, Bits, <)
  ENVBATCH_OPERATOR(Mask, Bits, >)
  ENVBATCH_OPERATOR(Mask, Bits, >=)
  ENVBATCH_OPERATOR(Mask, Bits, ==)
  ENVBATCH_OPERATOR(Mask, Bits, !=)
#undef ENVBATCH_OPERATOR

  friend Lanes operator-(const Lanes& a) {
    return each_register<Lanes>([](Doubles x) { return -x; }, a);
  }

  friend Lanes select(const Mask& mask, const Lanes& if_true, const Lanes& if_false) {
    const auto blend = [](Bits chosen, Doubles x, Doubles y) {
      return (Doubles)((chosen & (Bits)x) | (~chosen & (Bits)y));
    };
    return each_register<Lanes>(blend, mask, if_true, if_false);
  }

  friend Lanes abs(const Lanes& a) {
    return each_register<Lanes>([](Doubles x) { return (Doubles)((Bits)x & (~0ull >> 1)); }, a);
  }

  // As numpy.clip: NaN stays NaN, and `high` wins if the bounds cross.
  friend Lanes clip(const Lanes& a, const Lanes& low, const Lanes& high) {
    const auto bound = [](Doubles x, Doubles lowest, Doubles highest) {
      x = lowest > x ? lowest : x;
      return highest < x ? highest : x;
    };
    return each_register<Lanes>(bound, a, low, high);
  }

  // One float64 operation on float32 values, rounded by this, equals the float32 operation.
  friend Lanes to_float32(const Lanes& a) {
    const auto round = [](Doubles x) { return widened(__builtin_convertvector(x, Floats)); };
    return each_register<Lanes>(round, a);
  }
};

}  // namespace envbatch::ENVBATCH_ISA
