// OpenSimplex noise in three dimensions (Spencer, 2014), with the bits of the opensimplex package.
//
// Space is skewed so that a lattice of tetrahedra and octahedra becomes one of cubes. A value is a
// sum over the corners of the solid around the point and two more vertices. Which they are depends
// only on the point, and the seed only gives each vertex a gradient.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace envbatch::crafter {

using Point = std::array<double, 3>;
using Vertex = std::array<int, 3>;

// What skews three dimensions, and what undoes it.
inline constexpr double kStretch = -1.0 / 6, kSquish = 1.0 / 3;

// The package's tables.
struct Lattice {
  static constexpr std::size_t kGradients = 24;

  double norm;
  std::array<Point, kGradients> gradients;
};

// Which gradient each vertex has.
class Shuffle {
 public:
  explicit Shuffle(std::uint64_t seed) {
    const auto advance = [&] { return seed = seed * 6364136223846793005U + 1442695040888963407U; };
    for (int warm_up = 0; warm_up < 3; ++warm_up) advance();
    std::array<std::uint8_t, 256> left;
    std::iota(left.begin(), left.end(), 0);
    for (int count = 256; count > 0; --count) {
      const int rest = static_cast<int>(static_cast<std::int64_t>(advance()) % count);
      const int pick = (rest + count + 31) % count;
      order_[count - 1] = left[pick];
      gradient_[count - 1] = left[pick] % Lattice::kGradients;
      left[pick] = left[count - 1];
    }
  }

  std::size_t gradient_of(int x, int y, int z) const {
    return gradient_[(order_[(order_[x & 255] + y) & 255] + z) & 255];
  }

 private:
  std::array<std::uint8_t, 256> order_, gradient_;
};

// The vertices that add to the noise at a point, in the order of the sum.
class Neighbours {
 public:
  struct Term {
    Vertex vertex;
    Point offset;  // from it to the point
    double weight;
  };

  explicit Neighbours(const Point& point) {
    const double skew = (point[0] + point[1] + point[2]) * kStretch;
    Point inside;
    for (int axis = 0; axis < 3; ++axis) {
      cube_[axis] = static_cast<int>(std::floor(point[axis] + skew));
      inside[axis] = point[axis] + skew - cube_[axis];
    }
    const double unskew = (cube_[0] + cube_[1] + cube_[2]) * kSquish;
    for (int axis = 0; axis < 3; ++axis) offset_[axis] = point[axis] - (cube_[axis] + unskew);

    const double depth = inside[0] + inside[1] + inside[2];
    if (depth <= 1) {
      for (const Vertex& corner : {Vertex{}, along(0), along(1), along(2)}) add(corner);
      for (const Vertex& extra : beside_tetrahedron(inside, 1 - depth)) add(extra);
    } else if (depth >= 2) {
      // The far tetrahedron is the near one's mirror image.
      for (const Vertex& corner : {along(2), along(1), along(0), Vertex{}}) add(mirrored(corner));
      const Point nearness{-inside[0], -inside[1], -inside[2]};
      for (const Vertex& extra : beside_tetrahedron(nearness, depth - 3)) {
        add(mirrored(extra), extra[1] < 0 && extra[0] + extra[2] == 1 ? along(1) : Vertex{});
      }
    } else {
      for (int axis = 0; axis < 3; ++axis) add(along(axis));
      for (int axis = 2; axis >= 0; --axis) add(mirrored(along(axis)));
      add_beside_octahedron(inside);
    }
  }

  const Term* begin() const { return terms_.data(); }
  const Term* end() const { return terms_.data() + count_; }

 private:
  static Vertex along(int axis, int length = 1) {
    return {(axis == 0) * length, (axis == 1) * length, (axis == 2) * length};
  }
  static Vertex mirrored(const Vertex& vertex) {
    return {1 - vertex[0], 1 - vertex[1], 1 - vertex[2]};
  }

  // They follow from the two nearest corners. Ties go as in the package, since they are common.
  static std::array<Vertex, 2> beside_tetrahedron(const Point& nearness, double of_apex) {
    std::array<int, 2> best{0, 1};
    int& worse = best[nearness[0] >= nearness[1]];
    if (nearness[2] > nearness[worse]) worse = 2;
    if (of_apex <= nearness[best[0]] && of_apex <= nearness[best[1]]) {
      const int other = 3 - best[0] - best[1];
      return {mirrored(along(other)), mirrored(along(other, 2))};
    }
    const int nearest = best[nearness[best[1]] > nearness[best[0]]];
    std::array<Vertex, 2> extras{along(nearest == 0, -1), along(2 - (nearest == 2), -1)};
    for (Vertex& extra : extras) extra[nearest] = 1;
    return extras;
  }

  // Each axis has two opposite corners, and `lean` is positive towards the far one.
  void add_beside_octahedron(const Point& inside) {
    const Point lean{inside[1] + inside[2] - 1, inside[0] + inside[2] - 1,
                     inside[0] + inside[1] - 1};
    std::array<int, 2> best{2, 1};
    int& worse = best[std::abs(lean[2]) > std::abs(lean[1])];
    if (std::abs(lean[0]) > std::abs(lean[worse])) worse = 0;

    const bool is_far[] = {lean[best[0]] > 0, lean[best[1]] > 0};
    const Vertex beyond = along(3 - best[0] - best[1], 2);
    if (is_far[0] != is_far[1]) {
      const Vertex beyond_near = along(best[is_far[0]], 2);
      add(mirrored(along(best[is_far[1]], 2)));
      add(beyond_near, beyond_near);
    } else {
      add(is_far[0] ? mirrored({}) : Vertex{});
      add(is_far[0] ? beyond : mirrored(beyond));
    }
  }

  // The package subtracts the `late` part of some corners last. That shows in the last bit, which
  // decides the sign of a value that would be 0 without rounding.
  void add(const Vertex& corner, const Vertex& late = {}) {
    Term& term = terms_[count_];
    const double unskew = (corner[0] + corner[1] + corner[2]) * kSquish;
    double reach = 2;
    for (int axis = 0; axis < 3; ++axis) {
      term.vertex[axis] = cube_[axis] + corner[axis];
      term.offset[axis] = offset_[axis] - (corner[axis] - late[axis]) - unskew - late[axis];
      reach -= term.offset[axis] * term.offset[axis];
    }
    term.weight = (reach * reach) * (reach * reach);
    count_ += reach > 0;
  }

  Vertex cube_;
  Point offset_;
  std::array<Term, 8> terms_;
  std::size_t count_ = 0;
};

inline double noise_at(const Point& point, const Lattice& lattice, const Shuffle& shuffle) {
  double sum = 0;
  for (const auto& [vertex, offset, weight] : Neighbours(point)) {
    const Point& slope = lattice.gradients[shuffle.gradient_of(vertex[0], vertex[1], vertex[2])];
    sum += weight * (slope[0] * offset[0] + slope[1] * offset[1] + slope[2] * offset[2]);
  }
  return sum / lattice.norm;
}

}  // namespace envbatch::crafter
