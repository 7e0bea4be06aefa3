#include "core/column_envs.hpp"

namespace envbatch::ENVBATCH_ISA {

// A car in a valley, too weak to climb out without swinging (Moore, 1990).
struct MountainCar {
  template <class Real> struct State {
    Real position, velocity;
  };
  template <class Real> struct Params {
    Real force, gravity, max_speed, min_position, max_position, goal_position, goal_velocity;
  };
  static constexpr const char* kStateNames[] = {"position", "velocity"};
  static constexpr const char* kParamNames[] = {"force",        "gravity",      "max_speed",
                                                "min_position", "max_position", "goal_position",
                                                "goal_velocity"};

  static constexpr ActionSpace kActions = ActionSpace::discrete(3);
  static constexpr ResetOption kResetOptions[] = {{"low", -0.6}, {"high", -0.4}};
  static constexpr double kStepNanoseconds = 5;

  static State<double> reset(const double* bounds, Pcg64& random) {
    return {random.uniform(bounds[0], bounds[1]), 0};
  }

  template <class Real>
  static Outcome<Real> step(State<Real>& car, const Params<Real>& p, const Real& action) {
    const Real acceleration = (action - 1.0) * p.force - cos(3.0 * car.position) * p.gravity;
    car.velocity = clip(car.velocity + acceleration, -p.max_speed, p.max_speed);
    car.position = clip(car.position + car.velocity, p.min_position, p.max_position);

    const Mask hit_wall = (car.position == p.min_position) & (car.velocity < 0.0);
    car.velocity = select(hit_wall, Real(0), car.velocity);
    return {-1.0, (car.position >= p.goal_position) & (car.velocity >= p.goal_velocity)};
  }

  template <class Real> static std::array<Real, 2> observe(const State<Real>& car) {
    return {car.position, car.velocity};
  }
};

std::unique_ptr<Envs> make_mountain_car(const Setup& setup) {
  return make_column_envs<MountainCar>(setup);
}

}  // namespace envbatch::ENVBATCH_ISA
