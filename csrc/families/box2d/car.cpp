#include "families/box2d/car.hpp"

#include <algorithm>

namespace envbatch::box2d {
namespace {

constexpr double kEnginePower = 100000000 * kCarUnit * kCarUnit;
constexpr double kWheelMoment = 4000 * kCarUnit * kCarUnit;
constexpr double kGrip = 1000000 * kCarUnit * kCarUnit;
constexpr double kTyreStiffness = 205000 * kCarUnit * kCarUnit;
constexpr double kSeconds = 1 / kFramesASecond;

Polygon car_part(std::initializer_list<Point> outline) {
  std::array<Vec, Polygon::kMostCorners> corners;
  std::transform(outline.begin(), outline.end(), corners.begin(),
                 [](Point corner) { return vec(corner.x * kCarUnit, corner.y * kCarUnit); });
  return polygon(corners.data(), outline.size());
}

double spin_after_pedals(double spin, double gas, double brake) {
  spin += kSeconds * kEnginePower * gas / kWheelMoment / (std::abs(spin) + 5.0);
  if (brake >= 0.9) return 0;
  return brake > 0 ? spin - sign_of(spin) * std::min(15 * brake, std::abs(spin)) : spin;
}

}  // namespace

void Wheels::list(FieldList fields) {
  fields.add("gas", gas);
  fields.add("brake", brake);
  fields.add("steer", steer);
  fields.add("wheel_phase", phase);
  fields.add("omega", spin);
  fields.add("wheel_rad", radius);
  skids.list(fields);
}

void Wheels::control(double steering, double throttle, double braking) {
  steer[0] = steer[1] = steering;
  // The gas rises gradually, and falls at once.
  for (const std::size_t wheel : {2, 3}) {
    gas[wheel] += std::min(std::clamp(throttle, 0.0, 1.0) - gas[wheel], 0.1);
  }
  brake.fill(braking);
}

Car Car::build(World& world, const Waypoint& start, Wheels& wheels) {
  wheels = {};
  wheels.radius.fill(kWheelRadius * kCarUnit);
  Car car;
  car.hull = world.add_body(vec(start.place.x, start.place.y), start.heading);
  for (const Polygon& part : {
           car_part({{-60, 130}, {60, 130}, {60, 110}, {-60, 110}}),
           car_part({{-15, 120}, {15, 120}, {20, 20}, {-20, 20}}),
           car_part({{25, 20},
                     {50, -10},
                     {50, -40},
                     {20, -90},
                     {-20, -90},
                     {-50, -40},
                     {-50, -10},
                     {-25, 20}}),
           car_part({{-50, -120}, {50, -120}, {50, -90}, {-50, -90}}),
       }) {
    world.add_fixture(car.hull, part, material(1, 0.2));
  }

  constexpr double kX = kWheelHalfWidth, kY = kWheelRadius;
  const Polygon tyre = car_part({{-kX, kY}, {kX, kY}, {kX, -kY}, {-kX, -kY}});
  for (std::size_t index = 0; index < car.wheels.size(); ++index) {
    const Point offset{(index % 2 ? 55 : -55) * kCarUnit, (index < 2 ? 80 : -82) * kCarUnit};
    // The offset is not turned with the hull. The first step's solver puts that right.
    Body* const wheel = car.wheels[index] =
        world.add_body(vec(start.place.x + offset.x, start.place.y + offset.y), start.heading);
    world.add_fixture(wheel, tyre, material(0.1, 0.2, {0x20, kGround}));
    HingePlan axle;
    axle.first = car.hull, axle.second = wheel, axle.anchors[0] = vec(offset.x, offset.y);
    axle.most_torque = static_cast<float>(180 * 900 * kCarUnit * kCarUnit);
    axle.lower_angle = -0.4f, axle.upper_angle = 0.4f;
    car.axles[index] = world.add_hinge(axle);
  }
  return car;
}

void Car::prepare_step(Wheels& state, const ByWheel<Surface>& surfaces) const {
  for (std::size_t index = 0; index < wheels.size(); ++index) {
    const double to_turn = state.steer[index] - angle_of(*axles[index]);
    drive(*axles[index], sign_of(to_turn) * std::min(50.0 * std::abs(to_turn), 3.0));

    double& spin = state.spin[index];
    spin = spin_after_pedals(spin, state.gas[index], state.brake[index]);
    state.phase[index] += spin * kSeconds;

    // The tyre pulls against its slip, along and across its tread, as hard as its grip allows.
    Body& wheel = *wheels[index];
    const Vec ahead = direction_in_world(wheel, {0, 1}), aside = direction_in_world(wheel, {1, 0});
    const Point velocity{wheel.motion.velocity.x, wheel.motion.velocity.y};
    const double tread_speed = spin * state.radius[index];
    double along = (tread_speed - (ahead.x * velocity.x + ahead.y * velocity.y)) * kTyreStiffness;
    double across = -(aside.x * velocity.x + aside.y * velocity.y) * kTyreStiffness;
    const double wanted = std::sqrt(along * along + across * across);
    const double most = kGrip * surfaces[index].friction;
    if (wanted > 2.0 * most) {
      state.skids.slide(index, wheel.motion.position, surfaces[index].is_grass);
    } else {
      state.skids.grip(index);
    }
    if (wanted > most) along = along / wanted * most, across = across / wanted * most;
    spin -= kSeconds * along * state.radius[index] / kWheelMoment;
    push(wheel, vec(across * aside.x + along * ahead.x, across * aside.y + along * ahead.y));
  }
}

}  // namespace envbatch::box2d
