// One register of float64 or float32, with an env in each lane.
//
// A product that is added or subtracted is fused, by the rules below and never by the compiler. So
// the source alone decides how a value is rounded, and every instruction set gives the same bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "sim/rigid/model.hpp"

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

// Small functions on many registers are only worth having if they are inlined.
#if defined(__SSE2__) && !defined(__FMA__)
#define RIGID_INLINE inline
#else
#define RIGID_INLINE [[gnu::always_inline]] inline
#endif
#define RIGID_UNROLL _Pragma("GCC unroll 32")

namespace envbatch::rigid::ENVBATCH_ISA {

#if defined(__AVX512F__)
inline constexpr std::size_t kRegisterBytes = 64;
#define RIGID_NATIVE(name, type) _mm512_##name##_##type
#elif defined(__AVX2__)
inline constexpr std::size_t kRegisterBytes = 32;
#define RIGID_NATIVE(name, type) _mm256_##name##_##type
#else
inline constexpr std::size_t kRegisterBytes = 16;
#endif

template <class T> struct Lanes {
  static constexpr bool kIsWide = std::is_same_v<T, double>;
  static constexpr std::size_t kCount = kRegisterBytes / sizeof(T);

  using Scalar = T;
  using Word = std::conditional_t<kIsWide, std::int64_t, std::int32_t>;
  typedef T Register __attribute__((vector_size(kRegisterBytes)));
  typedef Word Words __attribute__((vector_size(kRegisterBytes)));

  // True or false in each lane. A comparison with NaN is false.
  struct Mask {
#if defined(__AVX512F__)
    std::conditional_t<kIsWide, __mmask8, __mmask16> bits;

    RIGID_INLINE bool operator[](std::size_t lane) const { return bits >> lane & 1; }
    RIGID_INLINE friend bool any(Mask mask) { return mask.bits; }
#else
    Words bits;

    RIGID_INLINE bool operator[](std::size_t lane) const { return bits[lane]; }
    RIGID_INLINE friend bool any(Mask mask) {
#if defined(__AVX2__)
      return _mm256_movemask_ps((__m256)mask.bits);
#elif defined(__aarch64__)
      return vget_lane_u64(vreinterpret_u64_u16(vmovn_u32((uint32x4_t)mask.bits)), 0);
#else
      typedef std::uint64_t Halves __attribute__((vector_size(16)));
      return ((Halves)mask.bits)[0] | ((Halves)mask.bits)[1];
#endif
    }
#endif
    using Bits = decltype(bits);

    RIGID_INLINE friend Mask operator&(Mask a, Mask b) { return {Bits(a.bits & b.bits)}; }
    RIGID_INLINE friend Mask operator|(Mask a, Mask b) { return {Bits(a.bits | b.bits)}; }
    RIGID_INLINE friend Mask operator^(Mask a, Mask b) { return {Bits(a.bits ^ b.bits)}; }
    RIGID_INLINE friend Mask operator~(Mask a) { return {Bits(~a.bits)}; }
  };

  struct Product {
    Register a, b;

    RIGID_INLINE operator Lanes() const { return a * b; }
  };

  Register values;

  Lanes() = default;
  RIGID_INLINE Lanes(Register given) : values(given) {}
  RIGID_INLINE Lanes(double value) : values(static_cast<T>(value) - Register{}) {}
  RIGID_INLINE Lanes(const Number& number) {
    if constexpr (kIsWide) values = number.wide - Register{};
    if constexpr (!kIsWide) values = number.narrow - Register{};
  }
  // GCC would copy a struct of these in small pieces, and reading those back whole stalls.
  RIGID_INLINE Lanes(const Lanes& other) : values(other.values) {}
  RIGID_INLINE Lanes& operator=(const Lanes& other) { return values = other.values, *this; }

  RIGID_INLINE static Lanes fused(Register a, Register b, Register c) {
#ifdef RIGID_NATIVE
    if constexpr (kIsWide) return Register(RIGID_NATIVE(fmadd, pd)(a, b, c));
    if constexpr (!kIsWide) return Register(RIGID_NATIVE(fmadd, ps)(a, b, c));
#elif defined(__aarch64__)
    if constexpr (kIsWide) return Register(vfmaq_f64(c, a, b));
    if constexpr (!kIsWide) return Register(vfmaq_f32(c, a, b));
#else
    RIGID_UNROLL
    for (std::size_t lane = 0; lane < kCount; ++lane) {
      if constexpr (kIsWide) c[lane] = __builtin_fma(a[lane], b[lane], c[lane]);
      if constexpr (!kIsWide) c[lane] = __builtin_fmaf(a[lane], b[lane], c[lane]);
    }
    return c;
#endif
  }

  RIGID_INLINE friend Product operator*(Lanes a, Lanes b) { return {a.values, b.values}; }
  RIGID_INLINE friend Lanes operator/(Lanes a, Lanes b) { return a.values / b.values; }
  RIGID_INLINE friend Lanes operator-(Lanes a) { return -a.values; }
  RIGID_INLINE friend Lanes operator+(Lanes a, Lanes b) { return a.values + b.values; }
  RIGID_INLINE friend Lanes operator-(Lanes a, Lanes b) { return a.values - b.values; }
  RIGID_INLINE friend Lanes operator+(Product p, Lanes c) { return fused(p.a, p.b, c.values); }
  RIGID_INLINE friend Lanes operator-(Product p, Lanes c) { return fused(p.a, p.b, -c.values); }
  RIGID_INLINE friend Lanes operator+(Lanes c, Product p) { return fused(p.a, p.b, c.values); }
  RIGID_INLINE friend Lanes operator-(Lanes c, Product p) { return fused(-p.a, p.b, c.values); }
  RIGID_INLINE friend Lanes operator+(Product c, Product p) { return fused(p.a, p.b, c.a * c.b); }
  RIGID_INLINE friend Lanes operator-(Product c, Product p) { return fused(-p.a, p.b, c.a * c.b); }
  template <class Term> RIGID_INLINE void operator+=(const Term& term) { *this = *this + term; }
  template <class Term> RIGID_INLINE void operator-=(const Term& term) { *this = *this - term; }

#if defined(__AVX512F__)
  template <int How> RIGID_INLINE static Mask compare(Lanes a, Lanes b) {
    if constexpr (kIsWide) return {_mm512_cmp_pd_mask(a.values, b.values, How)};
    if constexpr (!kIsWide) return {_mm512_cmp_ps_mask(a.values, b.values, How)};
  }
  RIGID_INLINE friend Mask operator<(Lanes a, Lanes b) { return compare<_CMP_LT_OQ>(a, b); }
  RIGID_INLINE friend Mask operator<=(Lanes a, Lanes b) { return compare<_CMP_LE_OQ>(a, b); }
  RIGID_INLINE friend Mask operator==(Lanes a, Lanes b) { return compare<_CMP_EQ_OQ>(a, b); }
  RIGID_INLINE friend Lanes select(Mask mask, Lanes yes, Lanes no) {
    if constexpr (kIsWide) return Register(_mm512_mask_blend_pd(mask.bits, no.values, yes.values));
    if constexpr (!kIsWide) return Register(_mm512_mask_blend_ps(mask.bits, no.values, yes.values));
  }
#else
  RIGID_INLINE friend Mask operator<(Lanes a, Lanes b) { return {Words(a.values < b.values)}; }
  RIGID_INLINE friend Mask operator<=(Lanes a, Lanes b) { return {Words(a.values <= b.values)}; }
  RIGID_INLINE friend Mask operator==(Lanes a, Lanes b) { return {Words(a.values == b.values)}; }
  RIGID_INLINE friend Lanes select(Mask mask, Lanes yes, Lanes no) {
#if defined(__AVX2__)
    return Register(_mm256_blendv_ps((__m256)no.values, (__m256)yes.values, (__m256)mask.bits));
#else
    return Register((mask.bits & Words(yes.values)) | (~mask.bits & Words(no.values)));
#endif
  }
#endif
  RIGID_INLINE friend Mask operator>(Lanes a, Lanes b) { return b < a; }

  // Each gives its second argument if either is NaN, which NEON's own minimum and maximum do not.
  RIGID_INLINE friend Lanes min(Lanes a, Lanes b) {
    return Register(a.values < b.values ? a.values : b.values);
  }
  RIGID_INLINE friend Lanes max(Lanes a, Lanes b) {
    return Register(a.values > b.values ? a.values : b.values);
  }
  RIGID_INLINE friend Lanes clamp(Lanes value, Lanes low, Lanes high) {
    return min(high, max(low, value));
  }
  RIGID_INLINE friend Lanes abs(Lanes a) { return Register(Words(a.values) & ~Words(-Register{})); }
  RIGID_INLINE friend Lanes sqrt(Lanes a) {
#if defined(__AVX512F__)
    // The forms without a mask read an undefined register, of which GCC warns.
    if constexpr (kIsWide) return Register(_mm512_maskz_sqrt_pd(0xff, a.values));
    if constexpr (!kIsWide) return Register(_mm512_maskz_sqrt_ps(0xffff, a.values));
#elif defined(__AVX2__)
    if constexpr (kIsWide) return Register(_mm256_sqrt_pd(a.values));
    if constexpr (!kIsWide) return Register(_mm256_sqrt_ps(a.values));
#elif defined(__aarch64__)
    if constexpr (kIsWide) return Register(vsqrtq_f64(a.values));
    if constexpr (!kIsWide) return Register(vsqrtq_f32(a.values));
#else
    for (std::size_t lane = 0; lane < kCount; ++lane) {
      a.values[lane] = static_cast<T>(__builtin_sqrt(a.values[lane]));
    }
    return a;
#endif
  }

  // For thresholds, which depend on the precision.
  static constexpr double either(double wide, double narrow) { return kIsWide ? wide : narrow; }
};

}  // namespace envbatch::rigid::ENVBATCH_ISA
