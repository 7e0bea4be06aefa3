// Finds the ground of a whole world, which is most of the work of a reset.
//
// It is sketched in float32. Where a value comes so near a threshold that rounding could matter,
// that cell is done again exactly.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <mutex>

#include "families/crafter/kernels.hpp"
#include "families/crafter/survey_plan.hpp"

namespace envbatch::crafter {

class Survey {
 public:
  // Single envs are made by the hundred, and each would take milliseconds to plan its own.
  [[gnu::cold]] static std::shared_ptr<const Survey> shared(const Kernels& kernels, int width,
                                                            int height, const Lattice& lattice) {
    static std::mutex mutex;
    static std::weak_ptr<const Survey> last;
    const std::lock_guard lock(mutex);
    std::shared_ptr<const Survey> survey = last.lock();
    if (!survey || &survey->kernels_ != &kernels || survey->plan_.width != width ||
        survey->plan_.height != height || survey->lattice_.norm != lattice.norm ||
        survey->lattice_.gradients != lattice.gradients) {
      last = survey = std::make_shared<const Survey>(kernels, width, height, lattice);
    }
    return survey;
  }

  [[gnu::cold]] Survey(const Kernels& kernels, int width, int height, const Lattice& lattice)
      : kernels_(kernels), lattice_(lattice), plan_{width, height, {}, {}} {
    for (std::size_t index = 0; index < Lattice::kGradients; ++index) {
      for (int axis = 0; axis < 3; ++axis) {
        plan_.slopes[index][axis] =
            static_cast<float>(lattice.gradients[index][axis] / lattice.norm);
      }
    }
    for (int sheet = 0; sheet < kSheetCount; ++sheet) plan(kSheets[sheet], plan_.sheets[sheet]);
  }

  // Writes a Ground for each cell. `margin` is above the error of any value in float32.
  void map(std::uint32_t seed, float margin, std::uint8_t* grounds) const {
    const Shuffle shuffle(seed);
    kernels_.sketch(plan_, shuffle, margin, grounds);
    std::uint8_t* const end = grounds + plan_.width * plan_.height;
    for (std::uint8_t* at = grounds; (at = std::find(at, end, kUnsure)) != end; ++at) {
      const auto cell = static_cast<int>(at - grounds);
      CellProbe exact{*this, shuffle, cell / plan_.height, cell % plan_.height};
      *at = static_cast<std::uint8_t>(ground_under(exact));
    }
  }

 private:
  struct CellProbe {
    using Number = double;
    using Mask = int;

    [[gnu::noinline]] double noise(SheetName sheet) const {
      return noise_at(kSheets[sheet].point(x, y), survey.lattice_, shuffle);
    }
    double clearing() const {
      return 1 /
             (1 + std::exp(-(4 - survey.plan_.distance_from_start(x, y) + 2 * noise(kClearing))));
    }
    static bool has_any(Mask cells) { return cells; }
    static Mask over(Mask cells, double value, double level) { return value > level ? cells : 0; }

    const Survey& survey;
    const Shuffle& shuffle;
    int x, y;
  };

  static SheetPlan::Source source_of(const Vertex& vertex, const Sheet& sheet) {
    const double unskew = (vertex[0] + vertex[1] + vertex[2]) * kSquish;
    const double below = sheet.height - (vertex[2] + unskew);
    const auto low_byte = [&](int axis) { return static_cast<std::uint8_t>(vertex[axis]); };
    return {static_cast<float>(vertex[0] + unskew),
            static_cast<float>(vertex[1] + unskew),
            static_cast<float>(below),
            static_cast<float>(2 - below * below),
            {low_byte(0), low_byte(1), low_byte(2)}};
  }

  [[gnu::cold]] void plan(const Sheet& sheet, SheetPlan& plan) const {
    const int wide = kernels_.patch_width, tall = kernels_.patch_height;
    const int columns = (plan_.width + wide - 1) / wide, rows = (plan_.height + tall - 1) / tall;
    plan.across.resize(columns), plan.down.resize(rows);
    std::map<Vertex, std::uint16_t> known;
    plan.starts.push_back(0);
    for (int patch = 0; patch < columns * rows; ++patch) {
      const int column = patch / rows, row = patch % rows;
      for (int lane = 0; lane < wide * tall; ++lane) {
        const Point point = sheet.point(column * wide + lane / tall, row * tall + lane % tall);
        plan.across[column][lane] = static_cast<float>(point[0]);
        plan.down[row][lane] = static_cast<float>(point[1]);
        for (const Neighbours::Term& term : Neighbours(point)) {
          const auto [entry, is_new] = known.try_emplace(term.vertex, known.size());
          if (is_new) plan.sources.push_back(source_of(term.vertex, sheet));
          std::size_t use = plan.starts.back();
          while (use < plan.uses.size() && plan.uses[use].source != entry->second) ++use;
          if (use == plan.uses.size()) plan.uses.push_back({entry->second, 0});
          plan.uses[use].lanes |= 1 << lane;
        }
      }
      plan.starts.push_back(static_cast<std::uint32_t>(plan.uses.size()));
    }
  }

  const Kernels& kernels_;
  const Lattice lattice_;
  SurveyPlan plan_;
};

}  // namespace envbatch::crafter
