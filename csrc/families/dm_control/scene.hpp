// One env's arrays under MuJoCo's names, whichever engine has filled them.
#pragma once

#include "sim/mujoco/physics.hpp"

namespace envbatch::dm_control {

using mujoco::Numbers;
using mujoco::row_of;
using mujoco::Vector;

enum Axis : std::size_t { kX, kY, kZ };

// A rotation, whose columns are the axes of what it turns.
struct Frame {
  Numbers matrix;

  double operator()(Axis row, Axis column) const { return matrix[3 * row + column]; }
  Vector row(Axis axis) const { return row_of(matrix, axis); }
  // A vector of the world's, along the frame's own axes.
  Vector local(Vector world) const {
    const auto along = [&](Axis axis) {
      return world.x * (*this)(kX, axis) + world.y * (*this)(kY, axis) +
             world.z * (*this)(kZ, axis);
    };
    return {along(kX), along(kY), along(kZ)};
  }
};

inline Frame frame_in(Numbers matrices, std::size_t index) {
  return {matrices.after(9 * index).first(9)};
}

// After a step, all describe its end, except that the sensors of forces are a frame older.
struct Scene {
  Scene(const Setup& setup, std::size_t index) {
    const auto find = [&](const char* name) {
      return mujoco::Physics::array_of(setup, name, index);
    };
    qpos = find("qpos"), qvel = find("qvel"), act = find("act"), ctrl = find("ctrl");
    xpos = find("xpos"), xquat = find("xquat"), xmat = find("xmat"), xipos = find("xipos");
    xanchor = find("xanchor"), sensordata = find("sensordata");
    geom_xpos = find("geom_xpos"), geom_xmat = find("geom_xmat");
    site_xpos = find("site_xpos"), site_xmat = find("site_xmat");
    body_pos = find("body_pos"), body_quat = find("body_quat"), light_pos = find("light_pos");
    geom_pos = find("geom_pos"), geom_size = find("geom_size");
    site_pos = find("site_pos"), site_size = find("site_size");
  }

  Vector body(std::size_t index) const { return row_of(xpos, index); }
  Vector geom(std::size_t index) const { return row_of(geom_xpos, index); }
  Vector site(std::size_t index) const { return row_of(site_xpos, index); }
  Frame frame(std::size_t body) const { return frame_in(xmat, body); }
  std::size_t bodies() const { return xpos.size() / 3; }
  // Three numbers, from a sensor's address on.
  Vector sensed(std::size_t address) const { return row_of(sensordata.after(address), 0); }
  double geom_radius(std::size_t index) const { return geom_size[3 * index]; }
  double site_radius(std::size_t index) const { return site_size[3 * index]; }

  Numbers qpos, qvel, act, ctrl;
  Numbers xpos, xquat, xmat, xipos, xanchor, geom_xpos, geom_xmat, site_xpos, site_xmat, sensordata;
  // Of the model.
  Numbers body_pos, body_quat, light_pos, geom_pos, geom_size, site_pos, site_size;
};

// What a task reads besides the state.
enum Need : unsigned {
  kPlaces = 1,         // of bodies and sites
  kFrames = 2,         // of bodies
  kGeoms = 4,          // their places; with both of the above
  kMotionSensors = 8,  // any that do not depend on forces
  kTreeVelocity = 16,  // with the above, if one of them is of a subtree's velocity
  kForceSensors = 32,
};

}  // namespace envbatch::dm_control
