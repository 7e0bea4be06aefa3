// The ground of a whole world in float32, a patch at a time.
#pragma once

#include <algorithm>
#include <cstring>

#include "families/crafter/survey_plan.hpp"

namespace envbatch::ENVBATCH_ISA::crafter_kernels {

using namespace crafter;

#if defined(__AVX512F__)
inline constexpr int kPatchWidth = 4, kPatchHeight = 4;
#elif defined(__AVX2__)
inline constexpr int kPatchWidth = 2, kPatchHeight = 4;
#else
inline constexpr int kPatchWidth = 2, kPatchHeight = 2;
#endif

struct PatchProbe {
  static constexpr int kCells = kPatchWidth * kPatchHeight;
  using Number = float;
  using Values = float __attribute__((vector_size(4 * kCells)));
  using Mask = std::int32_t __attribute__((vector_size(4 * kCells)));
  using Bytes = std::uint8_t __attribute__((vector_size(kCells)));

  [[gnu::noinline]] Values noise(SheetName name) const {
    const SheetPlan& sheet = plan.sheets[name];
    Values x, y, sum{};
    std::memcpy(&x, &sheet.across[left / kPatchWidth], sizeof x);
    std::memcpy(&y, &sheet.down[top / kPatchHeight], sizeof y);
    Mask bit_of_lane;
    for (int lane = 0; lane < kCells; ++lane) bit_of_lane[lane] = 1 << lane;
    for (std::size_t at = sheet.starts[patch]; at < sheet.starts[patch + 1]; ++at) {
      const SheetPlan::Use use = sheet.uses[at];
      const SheetPlan::Source& from = sheet.sources[use.source];
      const auto& slope =
          plan.slopes[shuffle.gradient_of(from.vertex[0], from.vertex[1], from.vertex[2])];
      const Values across = x - from.x, down = y - from.y;
      const Values reach = from.reach - across * across - down * down, square = reach * reach;
      const Values rise = slope[0] * across + slope[1] * down + slope[2] * from.below;
      sum += (bit_of_lane & use.lanes) != 0 ? square * square * rise : Values{};
    }
    return sum;
  }

  Values clearing() const {
    // From 20 cells on it is below a millionth.
    constexpr double kFar = 20 + 1.5 * (kPatchHeight - 1);
    Values fade{};
    if (plan.distance_from_start(left, top) > kFar) return fade;
    const Values edge = noise(kClearing);
#pragma GCC unroll 1
    for (int lane = 0; lane < kCells; ++lane) {
      const double distance =
          plan.distance_from_start(left + lane / kPatchHeight, top + lane % kPatchHeight);
      fade[lane] = std::exp(static_cast<float>(distance) - 4 - 2 * edge[lane]);
    }
    return 1 / (1 + fade);
  }

  static bool has_any(Mask cells) {
    std::uint64_t halves[2]{};
    const Bytes bytes = __builtin_convertvector(cells, Bytes);
    std::memcpy(halves, &bytes, sizeof bytes);
    return halves[0] | halves[1];
  }

  Mask over(Mask cells, Values value, float level) {
    doubts |= cells & (value > level - margin) & (value < level + margin);
    return cells & (value > level);
  }

  const SurveyPlan& plan;
  const Shuffle& shuffle;
  std::size_t patch;
  int left, top;
  float margin;
  Mask doubts{};
};

inline void sketch(const SurveyPlan& plan, const Shuffle& shuffle, float margin,
                   std::uint8_t* grounds) {
  std::size_t patch = 0;
  for (int left = 0; left < plan.width; left += kPatchWidth) {
    for (int top = 0; top < plan.height; top += kPatchHeight) {
      PatchProbe probe{plan, shuffle, patch++, left, top, margin};
      const PatchProbe::Mask found = ground_under(probe);
      const auto bytes = __builtin_convertvector(found | probe.doubts, PatchProbe::Bytes);
      const auto* column = reinterpret_cast<const std::uint8_t*>(&bytes);
      for (int x = left; x < std::min(left + kPatchWidth, plan.width);
           ++x, column += kPatchHeight) {
        std::uint8_t* const to = grounds + x * plan.height + top;
        if (top + kPatchHeight <= plan.height) {
          std::memcpy(to, column, kPatchHeight);
        } else {
          std::memcpy(to, column, static_cast<std::size_t>(plan.height - top));
        }
      }
    }
  }
}

}  // namespace envbatch::ENVBATCH_ISA::crafter_kernels
