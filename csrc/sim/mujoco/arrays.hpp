// One env's arrays under MuJoCo's names, whichever engine has filled them.
#pragma once

#include <cmath>

#include "sim/mujoco/numbers.hpp"

namespace envbatch::mujoco {

struct Vector {
  double x, y, z = 0;

  Vector operator-(Vector other) const { return {x - other.x, y - other.y, z - other.z}; }
  Vector operator/(double divisor) const { return {x / divisor, y / divisor, z / divisor}; }
  double length() const { return std::sqrt(x * x + y * y + z * z); }
  Vector flat() const { return {x, y}; }
};

inline Vector row_of(Numbers rows, std::size_t index) {
  return {rows[3 * index], rows[3 * index + 1], rows[3 * index + 2]};
}

// As after any mj_step, all but qpos and qvel describe the start of the last frame.
struct Arrays {
  Numbers qpos, qvel, ctrl;
  Numbers xpos, xipos, site_xpos, cinert, cvel, cfrc_ext;
  Numbers qfrc_actuator, qfrc_constraint, ten_length, ten_velocity;
  Numbers body_mass, init_qpos, init_qvel;
  double timestep, dt;  // of a frame, and of a step

  Vector position_of(std::size_t body) const { return row_of(xpos, body); }

  void control(Action action) const {
    std::copy(action.narrow.begin(), action.narrow.end(), ctrl.begin());
    std::copy(action.wide.begin(), action.wide.end(), ctrl.begin());
  }
};

}  // namespace envbatch::mujoco
