#include "core/column_envs.hpp"

namespace envbatch::ENVBATCH_ISA {

// A pole hinged on a cart, kept upright by pushing the cart (Barto, Sutton and Anderson, 1983).
struct CartPole {
  template <class Real> struct State {
    Real x, x_dot, theta, theta_dot;
  };
  template <class Real> struct Params {
    Real gravity, masspole, total_mass, length, polemass_length, force_mag, tau;
    Real x_threshold, theta_threshold_radians, semi_implicit, sutton_barto_reward;
  };
  static constexpr const char* kStateNames[] = {"x", "x_dot", "theta", "theta_dot"};
  static constexpr const char* kParamNames[] = {
      "gravity",       "masspole",           "total_mass",
      "length",        "polemass_length",    "force_mag",
      "tau",           "x_threshold",        "theta_threshold_radians",
      "semi_implicit", "sutton_barto_reward"};

  static constexpr ActionSpace kActions = ActionSpace::discrete(2);
  static constexpr ResetOption kResetOptions[] = {{"low", -0.05}, {"high", 0.05}};
  static constexpr double kStepNanoseconds = 5;

  static State<double> reset(const double* bounds, Pcg64& random) {
    const auto draw = [&] { return random.uniform(bounds[0], bounds[1]); };
    return {draw(), draw(), draw(), draw()};
  }

  template <class Real>
  static Outcome<Real> step(State<Real>& cart, const Params<Real>& p, const Real& action) {
    const Real force = select(action == 1.0, p.force_mag, -p.force_mag);
    const auto [sine, cosine] = sin_cos_near_zero(cart.theta);
    const Divisor total_mass(p.total_mass);

    const Real push =
        (force + p.polemass_length * (cart.theta_dot * cart.theta_dot) * sine) / total_mass;
    const Real theta_acceleration =
        (p.gravity * sine - cosine * push) /
        (p.length * (4.0 / 3.0 - p.masspole * (cosine * cosine) / total_mass));
    const Real x_acceleration = push - p.polemass_length * theta_acceleration * cosine / total_mass;

    const Real x_dot = cart.x_dot + p.tau * x_acceleration;
    const Real theta_dot = cart.theta_dot + p.tau * theta_acceleration;
    // A branch, so that Euler's positions need not wait for the accelerations.
    if (const Mask semi_implicit = p.semi_implicit != 0.0; any(semi_implicit)) {
      cart.x_dot = select(semi_implicit, x_dot, cart.x_dot);
      cart.theta_dot = select(semi_implicit, theta_dot, cart.theta_dot);
    }
    cart = {cart.x + p.tau * cart.x_dot, x_dot, cart.theta + p.tau * cart.theta_dot, theta_dot};

    const Mask fallen =
        (abs(cart.x) > p.x_threshold) | (abs(cart.theta) > p.theta_threshold_radians);
    const Real penalty = select(fallen, Real(-1), Real(0));
    return {select(p.sutton_barto_reward != 0.0, penalty, Real(1)), fallen};
  }

  template <class Real> static std::array<Real, 4> observe(const State<Real>& cart) {
    return {cart.x, cart.x_dot, cart.theta, cart.theta_dot};
  }
};

std::unique_ptr<Envs> make_cartpole(const Setup& setup) {
  return make_column_envs<CartPole>(setup);
}

}  // namespace envbatch::ENVBATCH_ISA
