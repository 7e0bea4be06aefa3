// Finds the ground of a whole world, which is most of the work of a reset.
//
// Every world samples the noise at the same points, so the vertices around each patch of cells are
// listed once. A patch then fills one register of float32. Where a value comes so near a threshold
// that rounding could matter, that cell is done again exactly.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/simd.hpp"
#include "families/crafter/landscape.hpp"

namespace envbatch::ENVBATCH_ISA::crafter {

class Survey {
 public:
  // Single envs are made by the hundred, and each would take milliseconds to list its own.
  static std::shared_ptr<const Survey> shared(int width, int height, const Lattice& lattice) {
    static std::mutex mutex;
    static std::weak_ptr<const Survey> last;
    const std::lock_guard lock(mutex);
    std::shared_ptr<const Survey> survey = last.lock();
    if (!survey || survey->width_ != width || survey->height_ != height ||
        !survey->has_lattice(lattice)) {
      last = survey = std::make_shared<const Survey>(width, height, lattice);
    }
    return survey;
  }

  Survey(int width, int height, const Lattice& lattice)
      : width_(width), height_(height), lattice_(lattice) {
    for (std::size_t index = 0; index < Lattice::kGradients; ++index) {
      for (int axis = 0; axis < 3; ++axis) {
        slopes_[index][axis] = static_cast<float>(lattice.gradients[index][axis] / lattice.norm);
      }
    }
    for (int sheet = 0; sheet < kSheetCount; ++sheet) plan(kSheets[sheet], plans_[sheet]);
  }

  // Writes a Ground for each cell. `margin` is above the error of any value in float32.
  void map(std::uint32_t seed, float margin, std::uint8_t* grounds) const {
    const Shuffle shuffle(seed);
    for_each_patch([&](std::size_t patch, int left, int top) {
      PatchProbe probe{*this, shuffle, patch, left, top, margin};
      const Flags found = ground_under(probe);
      for_each_cell(left, top, [&](int lane, int x, int y) {
        grounds[x * height_ + y] = static_cast<std::uint8_t>(found[lane]);
      });
      if (!PatchProbe::has_any(probe.doubts)) return;
      for_each_cell(left, top, [&](int lane, int x, int y) {
        if (!probe.doubts[lane]) return;
        CellProbe exact{*this, shuffle, x, y};
        grounds[x * height_ + y] = static_cast<std::uint8_t>(ground_under(exact)[0]);
      });
    });
  }

 private:
  static constexpr int kCells = 2 * kRegisterWidth, kTall = kCells > 4 ? 4 : 2;
  static constexpr int kWide = kCells / kTall;
  using Values = float __attribute__((vector_size(4 * kCells)));
  using Flags = std::int32_t __attribute__((vector_size(4 * kCells)));

  // A vertex as a sheet sees it.
  struct Source {
    float x, y, below, reach;
    std::array<std::uint8_t, 3> vertex;
  };
  struct Use {
    std::uint16_t source, lanes;
  };
  struct Plan {
    std::vector<Source> sources;
    // A patch's uses lie between its start and the next patch's.
    std::vector<Use> uses;
    std::vector<std::uint32_t> starts{0};
    // The coordinates of the lanes, for each column and each row of patches.
    std::vector<std::array<float, kCells>> across, down;
  };

  double distance_from_start(int x, int y) const {
    const int across = x - width_ / 2, down = y - height_ / 2;
    return std::sqrt(across * across + down * down);
  }

  struct CellProbe {
    using Number = double;
    using Value = double __attribute__((vector_size(16)));
    using Mask = std::int64_t __attribute__((vector_size(16)));

    Value noise(SheetName sheet) const {
      return Value{} + noise_at(kSheets[sheet].point(x, y), survey.lattice_, shuffle);
    }
    Value clearing() const {
      const double nearness = 4 - survey.distance_from_start(x, y) + 2 * noise(kClearing)[0];
      return Value{} + 1 / (1 + std::exp(-nearness));
    }
    static bool has_any(Mask cells) { return cells[0]; }
    static Mask over(Mask cells, Value value, double level) { return cells & Mask(value > level); }

    const Survey& survey;
    const Shuffle& shuffle;
    int x, y;
  };

  struct PatchProbe {
    using Number = float;
    using Mask = Flags;

    Values noise(SheetName sheet) const {
      const Plan& plan = survey.plans_[sheet];
      Values x, y, sum{};
      std::memcpy(&x, &plan.across[left / kWide], sizeof x);
      std::memcpy(&y, &plan.down[top / kTall], sizeof y);
      Flags bit_of_lane;
      for (int lane = 0; lane < kCells; ++lane) bit_of_lane[lane] = 1 << lane;
      for (std::size_t at = plan.starts[patch]; at < plan.starts[patch + 1]; ++at) {
        const Use use = plan.uses[at];
        const Source& from = plan.sources[use.source];
        const auto& slope =
            survey.slopes_[shuffle.gradient_of(from.vertex[0], from.vertex[1], from.vertex[2])];
        const Values across = x - from.x, down = y - from.y;
        const Values reach = from.reach - across * across - down * down, square = reach * reach;
        const Values rise = slope[0] * across + slope[1] * down + slope[2] * from.below;
        sum += (bit_of_lane & use.lanes) != 0 ? square * square * rise : Values{};
      }
      return sum;
    }

    Values clearing() const {
      // From there on it is below a millionth.
      constexpr double kFar = 20 + kTall * 1.5;
      Values fade{};
      if (survey.distance_from_start(left, top) > kFar) return fade;
      const Values edge = noise(kClearing);
      for (int lane = 0; lane < kCells; ++lane) {
        const double distance = survey.distance_from_start(left + lane / kTall, top + lane % kTall);
        fade[lane] = std::exp(static_cast<float>(distance) - 4 - 2 * edge[lane]);
      }
      return 1 / (1 + fade);
    }

    static bool has_any(Flags cells) { return lane_bits(Bits(cells) | Bits(cells) << 32) != 0; }

    Flags over(Flags cells, Values value, float level) {
      doubts |= cells & (value > level - margin) & (value < level + margin);
      return cells & (value > level);
    }

    const Survey& survey;
    const Shuffle& shuffle;
    std::size_t patch;
    int left, top;
    float margin;
    Flags doubts{};
  };

  bool has_lattice(const Lattice& other) const {
    return lattice_.norm == other.norm && lattice_.gradients == other.gradients;
  }

  template <class Visit> void for_each_patch(const Visit& visit) const {
    std::size_t patch = 0;
    for (int left = 0; left < width_; left += kWide) {
      for (int top = 0; top < height_; top += kTall) visit(patch++, left, top);
    }
  }

  template <class Visit> void for_each_cell(int left, int top, const Visit& visit) const {
    for (int lane = 0; lane < kCells; ++lane) {
      const int x = left + lane / kTall, y = top + lane % kTall;
      if (x < width_ && y < height_) visit(lane, x, y);
    }
  }

  static Source source_of(const Vertex& vertex, const Sheet& sheet) {
    const double unskew = (vertex[0] + vertex[1] + vertex[2]) * kSquish;
    const double below = sheet.height - (vertex[2] + unskew);
    const auto low_byte = [&](int axis) { return static_cast<std::uint8_t>(vertex[axis]); };
    return {static_cast<float>(vertex[0] + unskew),
            static_cast<float>(vertex[1] + unskew),
            static_cast<float>(below),
            static_cast<float>(2 - below * below),
            {low_byte(0), low_byte(1), low_byte(2)}};
  }

  [[gnu::cold]] void plan(const Sheet& sheet, Plan& plan) const {
    plan.across.resize((width_ + kWide - 1) / kWide);
    plan.down.resize((height_ + kTall - 1) / kTall);
    std::map<Vertex, std::uint16_t> known;
    for_each_patch([&](std::size_t, int left, int top) {
      for_each_cell(left, top, [&](int lane, int x, int y) {
        const Point point = sheet.point(x, y);
        plan.across[left / kWide][lane] = static_cast<float>(point[0]);
        plan.down[top / kTall][lane] = static_cast<float>(point[1]);
        for (const Neighbours::Term& term : Neighbours(point)) {
          const auto [entry, is_new] = known.try_emplace(term.vertex, known.size());
          if (is_new) plan.sources.push_back(source_of(term.vertex, sheet));
          const std::uint16_t source = entry->second;
          auto use = std::find_if(plan.uses.begin() + plan.starts.back(), plan.uses.end(),
                                  [&](Use each) { return each.source == source; });
          if (use == plan.uses.end()) use = plan.uses.insert(use, {source, 0});
          use->lanes |= 1 << lane;
        }
      });
      plan.starts.push_back(static_cast<std::uint32_t>(plan.uses.size()));
    });
  }

  int width_, height_;
  Lattice lattice_;
  std::array<std::array<float, 4>, Lattice::kGradients> slopes_{};
  std::array<Plan, kSheetCount> plans_;
};

}  // namespace envbatch::ENVBATCH_ISA::crafter
