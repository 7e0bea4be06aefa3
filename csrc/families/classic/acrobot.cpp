#include "core/column_envs.hpp"

namespace envbatch::ENVBATCH_ISA {

// Two hanging links with a motor between them, to be swung above a line (Sutton, 1996).
// The system is chaotic, so the operations are grouped exactly as the reference groups them.
struct Acrobot {
  template <class Real> struct State {
    Real theta1, theta2, theta1_dot, theta2_dot;
  };
  template <class Real> struct Params {
    Real mass1, mass2, length1, centre1, centre2, inertia, max_speed1, max_speed2, dt;
    Real torque0, torque1, torque2, torque_noise_max;
    Real nips;  // the paper's equations lack a term that the book's have
  };
  static constexpr const char* kStateNames[] = {"theta1", "theta2", "theta1_dot", "theta2_dot"};
  static constexpr const char* kParamNames[] = {
      "mass1",      "mass2", "length1", "centre1", "centre2", "inertia",          "max_speed1",
      "max_speed2", "dt",    "torque0", "torque1", "torque2", "torque_noise_max", "nips"};

  static constexpr ActionSpace kActions = ActionSpace::discrete(3);
  static constexpr ResetOption kResetOptions[] = {{"low", -0.1}, {"high", 0.1}};
  static constexpr double kStepNanoseconds = 40;

  static State<double> reset(const double* bounds, Pcg64& random) {
    const auto draw = [&] { return static_cast<float>(random.uniform(bounds[0], bounds[1])); };
    return {draw(), draw(), draw(), draw()};
  }

  template <class Real> static Real noise_bound(const Params<Real>& p) {
    return p.torque_noise_max;
  }

  template <class Real> class Dynamics {
   public:
    Dynamics(const Params<Real>& params, const Real& torque) : p(params), torque_(torque) {}

    State<Real> rates(const State<Real>& s) const {
      const auto [sine, cosine] = sin_cos(s.theta2);
      const Divisor d1(link1_ + p.mass2 * (reach_ + 2.0 * p.length1 * p.centre2 * cosine) +
                       p.inertia + p.inertia);
      const Real d2 = p.mass2 * (centre2_squared_ + p.length1 * p.centre2 * cosine) + p.inertia;
      const Real phi2 = weight2_ * cos(s.theta1 + s.theta2 - kPi / 2);
      const Real phi1 = -coupling_ * pow2(s.theta2_dot) * sine -
                        2.0 * coupling_ * s.theta2_dot * s.theta1_dot * sine +
                        weight1_ * cos(s.theta1 - kPi / 2) + phi2;

      const Real centrifugal =
          select(p.nips != 0.0, Real(0), coupling_ * pow2(s.theta1_dot) * sine);
      const Real acceleration2 =
          (torque_ + d2 / d1 * phi1 - centrifugal - phi2) / (link2_ - pow2(d2) / d1);
      return {s.theta1_dot, s.theta2_dot, -(d2 * acceleration2 + phi1) / d1, acceleration2};
    }

   private:
    static constexpr double kGravity = 9.8;

    const Params<Real>& p;
    const Real torque_;
    const Real centre2_squared_ = pow2(p.centre2);
    const Real link1_ = p.mass1 * pow2(p.centre1);
    const Real link2_ = p.mass2 * centre2_squared_ + p.inertia;
    const Real reach_ = pow2(p.length1) + centre2_squared_;
    const Real coupling_ = p.mass2 * p.length1 * p.centre2;
    const Real weight1_ = (p.mass1 * p.centre1 + p.mass2 * p.length1) * kGravity;
    const Real weight2_ = p.mass2 * p.centre2 * kGravity;
  };

  template <class Real>
  static State<Real> moved(const State<Real>& s, const Real& time, const State<Real>& rate) {
    return {s.theta1 + time * rate.theta1, s.theta2 + time * rate.theta2,
            s.theta1_dot + time * rate.theta1_dot, s.theta2_dot + time * rate.theta2_dot};
  }

  template <class Real>
  static State<Real> runge_kutta(const State<Real>& s, const Dynamics<Real>& arm, const Real& dt) {
    constexpr double kWeights[] = {1, 2, 2, 1}, kNextTimes[] = {0.5, 0.5, 1, 0};
    State<Real> probe = s, sum{0.0, 0.0, 0.0, 0.0};
    // Four copies of the dynamics would not fit in the processor's cache of decoded instructions.
#pragma GCC unroll 1
    for (int stage = 0; stage < 4; ++stage) {
      const State<Real> rate = arm.rates(probe);
      sum = moved(sum, Real(kWeights[stage]), rate);
      probe = moved(s, dt * kNextTimes[stage], rate);
    }
    return moved(s, dt / 6.0, sum);
  }

  // Into [-pi, pi], a turn at a time as the reference does, but in bounded time for any angle.
  template <class Real> static Real wrapped(Real angle) {
    const Mask far = abs(angle) > 1e4;
    if (any(far)) angle = select(far, modulo(angle, 2 * kPi), angle);
    do {
      angle = select(angle > kPi, angle - 2 * kPi, select(angle < -kPi, angle + 2 * kPi, angle));
    } while (any(abs(angle) > kPi));
    return angle;
  }

  template <class Real>
  static Outcome<Real> step(State<Real>& arm, const Params<Real>& p, const Real& action,
                            const Real& noise) {
    const Real torque =
        select(action == 0.0, p.torque0, select(action == 1.0, p.torque1, p.torque2));
    const State<Real> next = runge_kutta(arm, Dynamics<Real>(p, torque + noise), p.dt);
    arm = {wrapped(next.theta1), wrapped(next.theta2),
           clip(next.theta1_dot, -p.max_speed1, p.max_speed1),
           clip(next.theta2_dot, -p.max_speed2, p.max_speed2)};

    const Mask above_line = -cos(arm.theta1) - cos(arm.theta2 + arm.theta1) > 1.0;
    return {select(above_line, Real(0), Real(-1)), above_line};
  }

  template <class Real> static std::array<Real, 6> observe(const State<Real>& arm) {
    const SinCos<Real> first = sin_cos(arm.theta1), second = sin_cos(arm.theta2);
    return {first.cos, first.sin, second.cos, second.sin, arm.theta1_dot, arm.theta2_dot};
  }
};

std::unique_ptr<Envs> make_acrobot(const Setup& setup) { return make_column_envs<Acrobot>(setup); }

}  // namespace envbatch::ENVBATCH_ISA
