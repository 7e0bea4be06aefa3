// BipedalWalker's ground: rolling grass, and in the hardcore version stumps, stairs and pits.
#pragma once

#include "families/box2d/task.hpp"

namespace envbatch::box2d {

class Terrain {
 public:
  // Pixels to a metre.
  static constexpr double kScale = 30, kStride = 14 / kScale, kLevel = 400 / kScale / 4;
  // In strides.
  static constexpr int kLength = 200, kStartingPad = 20, kLongestGrass = 10;

  // Gives the bodies in the order in which they were made.
  static std::vector<Body*> build(World& world, bool is_hardcore, Pcg64& generator) {
    Terrain terrain(world, generator);
    std::array<Vec, kLength> points;
    for (int at = 0; at < kLength; ++at) {
      const double x = at * kStride;
      terrain.is_new_ ? terrain.begin_feature(x) : terrain.continue_feature(at);
      points[at] = vec(x, terrain.y_);
      terrain.is_new_ = --terrain.left_ == 0;
      if (terrain.is_new_) terrain.choose_feature(is_hardcore);
    }
    for (int at = 0; at + 1 < kLength; ++at) terrain.add(edge(points[at], points[at + 1]));
    return std::move(terrain.bodies_);
  }

 private:
  enum Feature { kGrass, kStump, kStairs, kPit, kFeatures };
  static constexpr int kStairWidth = 4;

  Terrain(World& world, Pcg64& generator) : world_(world), generator_(generator) {
    bodies_.reserve(2 * kLength);
  }

  void choose_feature(bool is_hardcore) {
    left_ = integer_from(generator_, kLongestGrass / 2, kLongestGrass);
    const bool has_obstacle = feature_ == kGrass && is_hardcore;
    feature_ = has_obstacle ? Feature(integer_from(generator_, kStump, kFeatures)) : kGrass;
  }

  void begin_feature(double x) {
    base_ = y_;
    if (feature_ == kStump) {
      left_ = integer_from(generator_, 1, 3);
      add_block(x, x + left_ * kStride, y_, y_ + left_ * kStride);
    } else if (feature_ == kPit) {
      const int width = integer_from(generator_, 3, 5);
      for (const double offset : {0.0, kStride * width}) {
        add_block(x + offset, x + kStride + offset, y_, y_ - 4 * kStride);
      }
      left_ = width + 2;
    } else if (feature_ == kStairs) {
      rise_ = generator_.random() > 0.5 ? 1 : -1;
      stairs_ = integer_from(generator_, 3, 5);
      for (int stair = 0; stair < stairs_; ++stair) {
        add_block(x + stair * kStairWidth * kStride, x + (stair + 1) * kStairWidth * kStride,
                  y_ + stair * rise_ * kStride, y_ + (stair * rise_ - 1) * kStride);
      }
      left_ = stairs_ * kStairWidth;
    }
  }

  void continue_feature(int at) {
    if (feature_ == kGrass) {
      slope_ = 0.8 * slope_ + 0.01 * sign_of(kLevel - y_);
      if (at > kStartingPad) slope_ += generator_.uniform(-1, 1) / kScale;
      y_ += slope_;
    } else if (feature_ == kPit) {
      y_ = left_ > 1 ? base_ - 4 * kStride : base_;
    } else if (feature_ == kStairs) {
      const double climbed = (stairs_ * kStairWidth - left_ - rise_) / double{kStairWidth};
      y_ = base_ + climbed * rise_ * kStride;
    }
  }

  void add_block(double left, double right, double y, double other_y) {
    const Vec corners[] = {vec(left, y), vec(right, y), vec(right, other_y), vec(left, other_y)};
    add(polygon(corners, 4));
  }

  void add(const Shape& shape) {
    world_.add_fixture(bodies_.emplace_back(world_.add_ground()), shape, material(0, 2.5));
  }

  World& world_;
  Pcg64& generator_;
  std::vector<Body*> bodies_;
  Feature feature_ = kGrass;
  bool is_new_ = false;
  int left_ = kStartingPad, stairs_ = 0, rise_ = 0;
  double y_ = kLevel, base_ = 0, slope_ = 0;
};

}  // namespace envbatch::box2d
