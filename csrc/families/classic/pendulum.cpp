#include <limits>

#include "core/column_envs.hpp"

namespace envbatch::ENVBATCH_ISA {

// A rod on a weak motor, to be swung up and held there. Angle 0 is upright.
struct Pendulum {
  template <class Real> struct State {
    Real theta, theta_dot;
    Real last_torque;  // for the renderer; NaN before the first step
  };
  template <class Real> struct Params {
    Real g, m, l, dt, max_speed, max_torque;
  };
  static constexpr const char* kStateNames[] = {"theta", "theta_dot", "last_torque"};
  static constexpr const char* kParamNames[] = {"g", "m", "l", "dt", "max_speed", "max_torque"};

  static constexpr ActionSpace kActions = ActionSpace::continuous(1);
  static constexpr ResetOption kResetOptions[] = {{"x_init", kPi}, {"y_init", 1}};
  static constexpr double kStepNanoseconds = 10;

  static State<double> reset(const double* bounds, Pcg64& random) {
    return {random.uniform(-bounds[0], bounds[0]), random.uniform(-bounds[1], bounds[1]),
            std::numeric_limits<double>::quiet_NaN()};
  }

  template <class Real>
  static Outcome<Real> step(State<Real>& rod, const Params<Real>& p, const Real& action) {
    // The action is float32, so the reference computes each term that has it in float32.
    const Real max_torque = to_float32(p.max_torque);
    const Real torque = clip(action, -max_torque, max_torque);
    const Real effort = to_float32(double{0.001f} * pow2_float32(torque));
    const Real drive = to_float32(to_float32(3.0 / (p.m * pow2(p.l))) * torque);

    const Real from_upright = modulo(rod.theta + kPi, 2 * kPi) - kPi;
    const Real cost = pow2(from_upright) + 0.1 * pow2(rod.theta_dot) + effort;

    const Real acceleration = 3.0 * p.g / (2.0 * p.l) * sin(rod.theta) + drive;
    rod.theta_dot = clip(rod.theta_dot + acceleration * p.dt, -p.max_speed, p.max_speed);
    rod.theta = rod.theta + rod.theta_dot * p.dt;
    rod.last_torque = torque;
    return {-cost, Mask::none()};
  }

  template <class Real> static std::array<Real, 3> observe(const State<Real>& rod) {
    const auto [sine, cosine] = sin_cos(rod.theta);
    return {cosine, sine, rod.theta_dot};
  }
};

std::unique_ptr<Envs> make_pendulum(const Setup& setup) {
  return make_column_envs<Pendulum>(setup);
}

}  // namespace envbatch::ENVBATCH_ISA
