// What the noise says of each cell, before chance has its turn.
#pragma once

#include <cstdint>

#include "families/crafter/noise.hpp"

namespace envbatch::crafter {

// One sheet of noise, cut from the solid at a height.
struct Sheet {
  double height, scale;
  // A tunnel's noise is long along one axis and narrow along the other.
  int long_axis = -1;

  double coordinate(int axis, int cell) const {
    if (long_axis < 0) return cell / scale;
    return (axis == long_axis ? cell / 5.0 : 2.0 * cell) / scale;
  }
  Point point(int x, int y) const { return {coordinate(0, x), coordinate(1, y), height}; }
};

enum SheetName {
  kClearing,
  kLakes,
  kShores,
  kRanges,
  kPeaks,
  kCaves,
  kTunnelsDown,
  kTunnelsAcross,
  kCoalSeams,
  kIronSeams,
  kLavaPools,
  kBeaches,
  kWoods,
  kSheetCount
};

inline constexpr Sheet kSheets[kSheetCount] = {{8, 3}, {3, 15},   {3, 5},    {0, 15}, {0, 5},
                                               {6, 7}, {7, 3, 1}, {7, 3, 0}, {1, 8},  {2, 6},
                                               {6, 5}, {4, 9},    {5, 7}};

// A cell's ground is one of the first values, with any of the flags.
enum Ground : std::uint8_t {
  kMeadow,
  kBeach,
  kLake,
  kCave,
  kTunnel,
  kRock,
  kMagma,
  kGroundBits = 7,
  kMayHaveCoal = 8,
  kMayHaveIron = 16,
  kMayHaveDiamond = 32,
  kMayHaveTree = 64,
  kUnsure = 255,
};

// The probe stands on one cell or on several. A mask has all bits set for a cell that it holds.
template <class Probe> auto ground_under(Probe& probe) {
  using Number = typename Probe::Number;
  using Mask = typename Probe::Mask;
  const auto clearing = probe.clearing();
  const auto wetness =
      probe.noise(kLakes) + Number(0.15) * probe.noise(kShores) + Number(0.1) - 2 * clearing;
  const auto height = (probe.noise(kRanges) + Number(0.3) * probe.noise(kPeaks)) / Number(1 + 0.3) -
                      (4 * clearing + Number(0.3) * wetness);

  // These narrow a set of cells, and compute no noise for an empty one.
  const auto over = [&](Mask cells, const auto& value, double level) {
    return probe.over(cells, value, Number(level));
  };
  const auto where = [&](Mask cells, SheetName sheet, double level) {
    return probe.has_any(cells) ? over(cells, probe.noise(sheet), level) : cells;
  };

  const Mask wild = ~over(~Mask{}, clearing, 0.5);
  const Mask mountain = over(wild, height, 0.15), high = over(mountain, height, 0.3);
  const Mask cave = where(high, kCaves, 0.15);
  Mask tunnel = where(mountain & ~cave, kTunnelsDown, 0.4);
  tunnel |= where(mountain & ~cave & ~tunnel, kTunnelsAcross, 0.4);
  const Mask solid = mountain & ~cave & ~tunnel, magma = where(solid & high, kLavaPools, 0.35);

  const Mask low = wild & ~mountain;
  const Mask beach = where(over(low, wetness, 0.25) & ~over(low, wetness, 0.35), kBeaches, -0.2);
  const Mask lake = over(low & ~beach, wetness, 0.3);

  const auto mark = [](Mask cells, int ground) { return cells & ground; };
  return mark(beach, kBeach) | mark(lake, kLake) | mark(cave, kCave) | mark(tunnel, kTunnel) |
         mark(solid & ~magma, kRock) | mark(magma, kMagma) |
         mark(where(solid, kCoalSeams, 0), kMayHaveCoal) |
         mark(where(solid, kIronSeams, 0.4), kMayHaveIron) |
         mark(over(solid, height, 0.18), kMayHaveDiamond) |
         mark(where(low & ~beach & ~lake, kWoods, 0), kMayHaveTree);
}

}  // namespace envbatch::crafter
