// Every world samples the noise at the same points, so the vertices around each patch of cells are
// listed once. A patch is as many cells as a register holds in float32, column by column.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "families/crafter/landscape.hpp"

namespace envbatch::crafter {

struct SheetPlan {
  static constexpr std::size_t kMostLanes = 16;

  // A vertex as the sheet sees it.
  struct Source {
    float x, y, below, reach;
    std::array<std::uint8_t, 3> vertex;
  };
  struct Use {
    std::uint16_t source, lanes;
  };

  std::vector<Source> sources;
  // A patch's uses lie between its start and the next patch's.
  std::vector<Use> uses;
  std::vector<std::uint32_t> starts;
  // The coordinates of the lanes, for each column and each row of patches.
  std::vector<std::array<float, kMostLanes>> across, down;
};

struct SurveyPlan {
  double distance_from_start(int x, int y) const {
    const int across = x - width / 2, down = y - height / 2;
    return std::sqrt(across * across + down * down);
  }

  int width, height;
  // The gradients, over the norm.
  std::array<std::array<float, 4>, Lattice::kGradients> slopes;
  std::array<SheetPlan, kSheetCount> sheets;
};

}  // namespace envbatch::crafter
