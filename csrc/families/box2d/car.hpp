// CarRacing's car, seen from above: Box2D moves its hull and wheels, and this gives the tyres grip.
#pragma once

#include "families/box2d/skids.hpp"
#include "families/box2d/task.hpp"
#include "families/box2d/track.hpp"

namespace envbatch::box2d {

// The car's outline is given in these units.
inline constexpr double kCarUnit = 0.02;
inline constexpr int kWheelRadius = 27, kWheelHalfWidth = 14;

// The first two wheels steer, and the last two drive.
template <class T> using ByWheel = std::array<T, 4>;

struct Wheels {
  ByWheel<double> gas{}, brake{}, steer{}, phase{}, spin{}, radius{};
  Skids skids;

  void list(FieldList fields);
  void control(double steering, double throttle, double braking);
};

// What is under a wheel.
struct Surface {
  bool is_grass = true;
  // As a share of the grip on a usual road.
  double friction = 0.6;
};

struct Car {
  static Car build(World& world, const Waypoint& start, Wheels& wheels);

  // Sets the motors and the forces for the world's next step.
  void prepare_step(Wheels& state, const ByWheel<Surface>& surfaces) const;

  Body* hull = nullptr;
  ByWheel<Body*> wheels{};
  ByWheel<Hinge*> axles{};
};

}  // namespace envbatch::box2d
