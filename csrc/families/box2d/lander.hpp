// LunarLander: a rocket that must come to rest on a pad (Klimov).
#pragma once

#include <algorithm>

#include "families/box2d/task.hpp"

namespace envbatch::box2d {

class Lander {
 public:
  struct State {
    double gravity = -10;
    std::uint8_t has_wind = false, has_exhaust = false;
    double wind = 0, turbulence = 0;
    std::int64_t wind_index = 0, torque_index = 0;
    double pad_height = 0;
    Footing footing;
    Shaping shaping;
    // Of each particle of exhaust, from the oldest on. Only rendering uses them up.
    std::vector<double> lifetimes;
  };

  struct Scene {
    Body* lander = nullptr;
    std::array<Body*, 2> legs{};
  };

  using Observation = std::array<float, 8>;

  explicit Lander(const Setup& setup) : is_continuous_(flag_in(setup, "continuous")) {}

  Description describe() const {
    return {is_continuous_ ? ActionSpace::continuous(2) : ActionSpace::discrete(4),
            {column<float>("observation", {8})},
            {},
            {},
            12'000};
  }

  static void list(State& state, FieldList fields) {
    fields.add("gravity", state.gravity);
    fields.add("enable_wind", state.has_wind);
    fields.add("has_exhaust", state.has_exhaust);
    fields.add("wind_power", state.wind);
    fields.add("turbulence_power", state.turbulence);
    fields.add("wind_idx", state.wind_index);
    fields.add("torque_idx", state.torque_index);
    fields.add("helipad_y", state.pad_height);
    fields.add("lifetimes", state.lifetimes);
    state.footing.list(fields);
    state.shaping.list(fields);
  }

  static bool variant(const State& state, const double*) { return state.has_wind; }

  static void clear(Env<Lander>& env) { env.world = World(vec(0, env.state.gravity)); }

  static void build(Env<Lander>& env, bool has_wind, Pcg64& generator) {
    State& state = env.state;
    state.footing = {}, state.shaping = {}, state.pad_height = kHeight / 4;
    state.lifetimes.clear();
    build_moon(env.world, state.pad_height, generator);

    constexpr int kOutline[][2] = {{-14, 17}, {-17, 0}, {-17, -10}, {17, -10}, {17, 0}, {14, 17}};
    std::array<Vec, std::size(kOutline)> corners;
    std::transform(std::begin(kOutline), std::end(kOutline), corners.begin(),
                   [](const int* corner) { return vec(corner[0] / kScale, corner[1] / kScale); });
    Body* const lander = env.scene.lander = env.world.add_body(vec(kWidth / 2, kHeight), 0);
    env.world.add_fixture(lander, polygon(corners.data(), corners.size()),
                          material(5, 0.1, {0x10, kGround}));
    const double sideways = generator.uniform(-1000, 1000);
    push(*lander, vec(sideways, generator.uniform(-1000, 1000)));
    if (has_wind) {
      state.wind_index = integer_from(generator, -9999, 9999);
      state.torque_index = integer_from(generator, -9999, 9999);
    }
    env.scene.legs[0] = build_leg(env.world, lander, -1);
    env.scene.legs[1] = build_leg(env.world, lander, 1);
  }

  // An image then gives them their places and masses.
  static void extend(Env<Lander>& env, const State& state) {
    for (std::size_t count = state.lifetimes.size(); count > 0; --count) {
      add_particle(env.world, {}, 1);
    }
  }

  static void adopt(Scene& scene, const Parts& parts) {
    parts.require(parts.bodies.size() == 3);
    scene = {parts.bodies[0], {parts.bodies[1], parts.bodies[2]}};
  }

  Result step(Env<Lander>& env, const Action& action, Pcg64& generator) const {
    State& state = env.state;
    Body& lander = *env.scene.lander;
    if (state.has_wind && !state.footing.is_down[0] && !state.footing.is_down[1]) {
      push(lander, vec(gust(state.wind_index++) * state.wind, 0));
      twist(lander, static_cast<float>(gust(state.torque_index++) * state.turbulence));
    }
    const Throttle throttle = throttle_of(action);
    fire(env, throttle, generator);
    state.footing.step(env.world, &lander, {env.scene.legs[0], env.scene.legs[1]});

    const auto [x, y, x_speed, y_speed, angle, spin, left, right] = readings(env);
    double reward = state.shaping.gain(-100 * std::sqrt(x * x + y * y) -
                                       100 * std::sqrt(x_speed * x_speed + y_speed * y_speed) -
                                       100 * std::abs(angle) + 10 * left + 10 * right);
    reward -= throttle.main * 0.30;
    reward -= throttle.side * 0.03;
    if (!is_awake(lander)) return {{100, single::Reward::kInt}, true};
    if (state.footing.game_over || std::abs(x) >= 1) return {{-100, single::Reward::kInt}, true};
    return {{reward, single::Reward::kNumpyFloat}};
  }

  static void observe(const Env<Lander>& env, Observation& observation) {
    const std::array<double, 8> values = readings(env);
    std::copy(values.begin(), values.end(), observation.begin());
  }

  static const char* fault(const State& state, const Scene*) {
    constexpr std::int64_t kMostIndex = std::int64_t{1} << 62;
    for (const std::int64_t index : {state.wind_index, state.torque_index}) {
      if (index < -kMostIndex || index > kMostIndex) return "the wind's index is out of range";
    }
    return state.lifetimes.size() > 100'000 ? "it has too many particles" : nullptr;
  }

 private:
  // Pixels to a metre.
  static constexpr double kScale = 30, kWidth = 600 / kScale, kHeight = 400 / kScale;
  static constexpr double kLegDown = 18 / kScale;

  struct Throttle {
    double main = 0, side = 0, direction = 0;
  };

  static void build_moon(World& world, double pad_height, Pcg64& generator) {
    constexpr int kPoints = 11;
    std::array<double, kPoints + 1> heights;
    for (double& height : heights) height = generator.uniform(0, kHeight / 2);
    std::fill_n(&heights[kPoints / 2 - 2], 5, pad_height);
    const auto point = [&](int at) {
      const double before = heights[(at + kPoints) % heights.size()];
      return vec(kWidth / (kPoints - 1) * at, 0.33 * (before + heights[at] + heights[at + 1]));
    };
    Body* const moon = world.add_ground();
    world.add_fixture(moon, edge({0, 0}, vec(kWidth, 0)), {});
    for (int at = 0; at + 1 < kPoints; ++at) {
      world.add_fixture(moon, edge(point(at), point(at + 1)), material(0, 0.1));
    }
  }

  static Body* build_leg(World& world, Body* lander, int side) {
    const double away = side * 20 / kScale;
    Body* const leg = world.add_body(vec(kWidth / 2 - away, kHeight), side * 0.05);
    world.add_fixture(leg, box(2 / kScale, 8 / kScale), material(1, 0.2, {0x20, kGround}));
    HingePlan hip;
    hip.first = lander, hip.second = leg, hip.anchors[1] = vec(away, kLegDown);
    hip.most_torque = 40, hip.motor_speed = static_cast<float>(0.3 * side);
    hip.lower_angle = side < 0 ? 0.4f : -0.9f, hip.upper_angle = side < 0 ? 0.9f : -0.4f;
    world.add_hinge(hip);
    return leg;
  }

  static Body* add_particle(World& world, Vec place, double density) {
    Body* const particle = world.add_body(place, 0);
    FixturePlan plan = material(density, 0.1, {0x100, kGround});
    plan.restitution = 0.3f;
    world.add_fixture(particle, circle(2 / kScale), plan);
    return particle;
  }

  static double gust(std::int64_t index) {
    const auto time = static_cast<double>(index);
    return std::tanh(libm::sine(0.02 * time) + libm::sine(kPi * 0.01 * time));
  }

  Throttle throttle_of(const Action& action) const {
    if (!is_continuous_) {
      const bool turns = action.choice % 2;
      return {action.choice == 2 ? 1.0 : 0.0, turns ? 1.0 : 0.0, action.choice - 2.0};
    }
    const double up = std::min(action.values[0], 1.0);
    const double across = std::min(std::abs(action.values[1]), 1.0);
    return {up > 0 ? (up + 1) * 0.5 : 0, across > 0.5 ? across : 0, sign_of(action.values[1])};
  }

  static void fire(Env<Lander>& env, Throttle throttle, Pcg64& generator) {
    Body& lander = *env.scene.lander;
    const double sine = libm::sine(lander.motion.angle), cosine = libm::cosine(lander.motion.angle);
    const double along = generator.uniform(-1, 1) / kScale;
    const double across = generator.uniform(-1, 1) / kScale;
    const double x = lander.motion.position.x, y = lander.motion.position.y;
    const auto burn = [&](Vec nozzle, Vec impulse, double power, double density) {
      // In the reference too, the particles share the world, and exist only if it can be rendered.
      if (env.state.has_exhaust) {
        env.state.lifetimes.push_back(power);
        kick(*add_particle(env.world, nozzle, density), impulse, nozzle);
      }
      kick(lander, {-impulse.x, -impulse.y}, nozzle);
    };
    if (const double power = throttle.main; power > 0) {
      const double below = 4 / kScale + 2 * along;
      const double dx = sine * below - cosine * across, dy = -cosine * below - sine * across;
      burn(vec(x + dx, y + dy), vec(dx * 13 * power, dy * 13 * power), power, 3.5);
    }
    if (const double power = throttle.side; power > 0) {
      const double aside = 3 * across + throttle.direction * 12 / kScale;
      const double dx = sine * along - cosine * aside, dy = -cosine * along - sine * aside;
      burn(vec(x + dx - sine * 17 / kScale, y + dy + cosine * 14 / kScale),
           vec(dx * 0.6 * power, dy * 0.6 * power), power, 0.7);
    }
  }

  static std::array<double, 8> readings(const Env<Lander>& env) {
    const Body::Motion& motion = env.scene.lander->motion;
    const auto& is_down = env.state.footing.is_down;
    return {(motion.position.x - kWidth / 2) / (kWidth / 2),
            (motion.position.y - (env.state.pad_height + kLegDown)) / (kHeight / 2),
            motion.velocity.x * (kWidth / 2) / kFramesASecond,
            motion.velocity.y * (kHeight / 2) / kFramesASecond,
            motion.angle,
            20.0 * motion.spin / kFramesASecond,
            is_down[0] ? 1.0 : 0.0,
            is_down[1] ? 1.0 : 0.0};
  }

  const bool is_continuous_;
};

}  // namespace envbatch::box2d
