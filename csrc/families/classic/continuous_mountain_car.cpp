#include "core/column_envs.hpp"

namespace envbatch::ENVBATCH_ISA {

// Moore's car with a throttle, which costs fuel.
struct ContinuousMountainCar {
  template <class Real> struct State {
    Real position, velocity;
    // The reference's state is float64 after a reset and float32 after a step, and each step
    // computes in the precision of the state that it starts from.
    Real is_float32;
  };
  template <class Real> struct Params {
    Real power, min_action, max_action, max_speed, min_position, max_position;
    Real goal_position, goal_velocity;
  };
  static constexpr const char* kStateNames[] = {"position", "velocity", "is_float32"};
  static constexpr const char* kParamNames[] = {"power",         "min_action",   "max_action",
                                                "max_speed",     "min_position", "max_position",
                                                "goal_position", "goal_velocity"};

  static constexpr ActionSpace kActions = ActionSpace::continuous(1);
  static constexpr ResetOption kResetOptions[] = {{"low", -0.6}, {"high", -0.4}};
  static constexpr double kStepNanoseconds = 10;

  static State<double> reset(const double* bounds, Pcg64& random) {
    return {random.uniform(bounds[0], bounds[1]), 0, 0};
  }

  template <class Real>
  static Outcome<Real> step(State<Real>& car, const Params<Real>& p, const Real& action) {
    const Mask is_float32 = car.is_float32 != 0.0;
    const auto rounded = [&](const Real& x) { return select(is_float32, to_float32(x), x); };

    // An action within its bounds stays float32; one beyond them becomes the float64 bound.
    const Real slope = 0.0025 * cos(rounded(3.0 * car.position));
    const Mask too_low = action < to_float32(p.min_action);
    const Mask too_high = action > to_float32(p.max_action);
    const Real acceleration =
        select(too_low | too_high, select(too_high, p.max_action, p.min_action) * p.power - slope,
               to_float32(to_float32(action * to_float32(p.power)) - to_float32(slope)));

    const Real max_speed = rounded(p.max_speed), min_position = rounded(p.min_position);
    Real velocity = clip(rounded(car.velocity + rounded(acceleration)), -max_speed, max_speed);
    const Real position =
        clip(rounded(car.position + velocity), min_position, rounded(p.max_position));
    velocity = select((position == min_position) & (velocity < 0.0), Real(0), velocity);
    car = {to_float32(position), to_float32(velocity), 1.0};

    const Mask arrived =
        (position >= rounded(p.goal_position)) & (velocity >= rounded(p.goal_velocity));
    return {select(arrived, Real(100), Real(0)) - action * action * 0.1, arrived};
  }

  template <class Real> static std::array<Real, 2> observe(const State<Real>& car) {
    return {car.position, car.velocity};
  }
};

std::unique_ptr<Envs> make_continuous_mountain_car(const Setup& setup) {
  return make_column_envs<ContinuousMountainCar>(setup);
}

}  // namespace envbatch::ENVBATCH_ISA
