// Everything about a world that its later steps depend on, apart from which shapes it has.
//
// Positions and velocities are not enough. The solver starts from the last step's impulses, and
// takes contacts in the order in which they were found. That follows the numbers of the tree's
// nodes, which a world hands out again in the order in which earlier episodes freed them.
#pragma once

#include <cstdint>
#include <vector>

#include "core/field.hpp"
#include "sim/box2d/world.hpp"

namespace envbatch::box2d {

// The values of the world itself, and then those of each body with its fixtures, each joint, each
// node and each contact. image.cpp gives their order, which snapshots depend on.
struct Image {
  std::vector<float> reals;
  std::vector<std::int32_t> integers;

  void list(FieldList fields) {
    fields.add("world_reals", reals);
    fields.add("world_integers", integers);
  }
  // Bit for bit.
  bool operator==(const Image& other) const;
};

// Throws std::invalid_argument for a world with a joint or a shape that Gymnasium's envs lack.
void take_image(const World& world, Image& image);

// Takes a world with the same bodies, fixtures and joints, made in the same order. If the image
// does not fit it or is unsound, this throws std::invalid_argument, and the world must not be
// stepped.
void apply_image(const Image& image, World& world);

}  // namespace envbatch::box2d
