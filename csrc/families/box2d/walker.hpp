// BipedalWalker: two legs with four motors, and a lidar to see the ground ahead (Klimov).
#pragma once

#include <algorithm>

#include "families/box2d/terrain.hpp"

namespace envbatch::box2d {

class Walker {
 public:
  static constexpr std::size_t kRays = 10;

  struct State {
    std::uint8_t is_hardcore = false;
    Footing footing;
    Shaping shaping;
    // Of each ray: the share of it that is free, and where that ends.
    std::array<float, kRays> ray_shares{};
    std::array<float, 2 * kRays> ray_ends{};
    // The renderer's: the picture's left edge, and a count of its frames.
    double scroll = 0;
    std::int64_t frames = 0;
  };

  struct Scene {
    std::vector<Body*> terrain;
    Body* hull = nullptr;
    // A thigh and a shin for each side, and the joint above each.
    std::array<Body*, 4> legs{};
    std::array<Hinge*, 4> joints{};
  };

  using Observation = std::array<float, 14 + kRays>;

  explicit Walker(const Setup&) {
    for (std::size_t ray = 0; ray < kRays; ++ray) {
      const double angle = 1.5 * ray / 10.0, range = 160 / kScale;
      reaches_[ray] = {libm::sine(angle) * range, -(libm::cosine(angle) * range)};
    }
  }

  static Description describe() {
    return {
        ActionSpace::continuous(4), {column<float>("observation", {14 + kRays})}, {}, {}, 50'000};
  }

  static void list(State& state, FieldList fields) {
    fields.add("hardcore", state.is_hardcore);
    fields.add("lidar_fractions", state.ray_shares);
    fields.add("lidar_ends", state.ray_ends);
    fields.add("scroll", state.scroll);
    fields.add("lidar_render", state.frames);
    state.footing.list(fields);
    state.shaping.list(fields);
  }

  static bool variant(const State& state, const double*) { return state.is_hardcore; }

  // The reference keeps its world, so the order of these decides that of the next contacts.
  static void clear(Env<Walker>& env) {
    if (!env.world) {
      env.world = World({0, -10});
      return;
    }
    const Scene& scene = env.scene;
    std::for_each(scene.terrain.rbegin(), scene.terrain.rend(),
                  [&](Body* body) { env.world.remove(body); });
    env.world.remove(scene.hull);
    for (Body* const leg : scene.legs) env.world.remove(leg);
  }

  static void build(Env<Walker>& env, bool is_hardcore, Pcg64& generator) {
    env.state = {env.state.is_hardcore, {}, {}};
    Scene& scene = env.scene;
    scene.terrain = Terrain::build(env.world, is_hardcore, generator);
    // Only the renderer needs the ten clouds, and it makes its own.
    for (int draw = 0; draw < 10 * 11; ++draw) generator.next64();

    constexpr int kOutline[][2] = {{-30, 9}, {6, 9}, {34, 1}, {34, -8}, {-30, -8}};
    std::array<Vec, std::size(kOutline)> corners;
    std::transform(std::begin(kOutline), std::end(kOutline), corners.begin(),
                   [](const int* corner) { return vec(corner[0] / kScale, corner[1] / kScale); });
    scene.hull = env.world.add_body(vec(kStartX, kStartY), 0);
    env.world.add_fixture(scene.hull, polygon(corners.data(), corners.size()),
                          material(5, 0.1, kRobot));
    push(*scene.hull, vec(generator.uniform(-5, 5), 0));
    for (std::size_t index = 0; index < scene.legs.size(); ++index) build_limb(env, index);
  }

  static void extend(Env<Walker>&, const State&) {}

  static void adopt(Scene& scene, const Parts& parts) {
    parts.require(parts.bodies.size() == 5 && parts.hinges.size() == 4);
    scene.hull = parts.bodies[0];
    std::copy_n(&parts.bodies[1], 4, scene.legs.begin());
    std::copy_n(parts.hinges.begin(), 4, scene.joints.begin());
  }

  Result step(Env<Walker>& env, const Action& action, Pcg64&) const {
    State& state = env.state;
    const Scene& scene = env.scene;
    std::array<double, 4> efforts;
    for (std::size_t index = 0; index < efforts.size(); ++index) {
      efforts[index] = std::min(std::abs(action.values[index]), 1.0);
      drive(*scene.joints[index], top_speed(index) * sign_of(action.values[index]));
      scene.joints[index]->most_torque = static_cast<float>(kTorque * efforts[index]);
    }
    state.footing.step(env.world, scene.hull, {scene.legs[1], scene.legs[3]});
    scan(env);

    const double x = scene.hull->motion.position.x, tilt = scene.hull->motion.angle;
    state.scroll = x - kWidth / 5;
    if (const double gain = state.shaping.gain(130 * x / kScale - 5.0 * std::abs(tilt));
        !state.footing.game_over && !(x < 0)) {
      const bool has_arrived = x > (Terrain::kLength - Terrain::kLongestGrass) * Terrain::kStride;
      if (action.is_wide) {
        return {{less_costs<double>(gain, efforts), single::Reward::kNumpyFloat}, has_arrived};
      }
      // A float32 action makes NumPy work out the whole reward in float32.
      return {{less_costs<float>(gain, efforts), single::Reward::kNumpyFloat32}, has_arrived};
    }
    return {{-100, single::Reward::kInt}, true};
  }

  static void observe(const Env<Walker>& env, Observation& observation) {
    const Body::Motion& hull = env.scene.hull->motion;
    float* next = observation.data();
    const auto add = [&next](double value) { *next++ = static_cast<float>(value); };
    add(hull.angle);
    add(2.0 * hull.spin / kFramesASecond);
    add(0.3 * hull.velocity.x * kWidth / kFramesASecond);
    add(0.3 * hull.velocity.y * kHeight / kFramesASecond);
    for (std::size_t side = 0; side < 2; ++side) {
      const Hinge &hip = *env.scene.joints[2 * side], &knee = *env.scene.joints[2 * side + 1];
      add(angle_of(hip)), add(speed_of(hip) / top_speed(0));
      add(angle_of(knee) + 1.0), add(speed_of(knee) / top_speed(1));
      add(env.state.footing.is_down[side] ? 1 : 0);
    }
    std::copy(env.state.ray_shares.begin(), env.state.ray_shares.end(), next);
  }

  static const char* fault(const State&, const Scene*) { return nullptr; }

 private:
  static constexpr double kScale = Terrain::kScale, kWidth = 600 / kScale, kHeight = 400 / kScale;
  static constexpr double kLegWidth = 8 / kScale, kLegLength = 34 / kScale, kHipY = -8 / kScale;
  static constexpr double kStartX = Terrain::kStride * Terrain::kStartingPad / 2;
  static constexpr double kStartY = Terrain::kLevel + 2 * kLegLength;
  static constexpr double kTorque = 80;
  static constexpr Filter kRobot{0x20, kGround};

  static double top_speed(std::size_t joint) { return joint % 2 ? 6 : 4; }

  static void build_limb(Env<Walker>& env, std::size_t index) {
    Scene& scene = env.scene;
    const bool is_shin = index % 2;
    const int side = index < 2 ? -1 : 1;
    const double y = kStartY - kLegLength * (is_shin ? 3 : 1) / 2 - kHipY;
    Body* const limb = scene.legs[index] = env.world.add_body(vec(kStartX, y), side * 0.05);
    env.world.add_fixture(limb, box((is_shin ? 0.8 : 1) * kLegWidth / 2, kLegLength / 2),
                          material(1, 0.2, kRobot));
    HingePlan joint;
    joint.first = is_shin ? scene.legs[index - 1] : scene.hull, joint.second = limb;
    joint.anchors[0] = vec(0, is_shin ? -kLegLength / 2 : kHipY);
    joint.anchors[1] = vec(0, kLegLength / 2);
    joint.lower_angle = is_shin ? -1.6f : -0.8f, joint.upper_angle = is_shin ? -0.1f : 1.1f;
    scene.joints[index] = env.world.add_hinge(joint);
  }

  void scan(Env<Walker>& env) const {
    const Vec eye = env.scene.hull->motion.position;
    for (std::size_t ray = 0; ray < kRays; ++ray) {
      const Vec end = vec(eye.x + reaches_[ray][0], eye.y + reaches_[ray][1]);
      const auto [point, share] = env.world.look(eye, end, kGround);
      env.state.ray_shares[ray] = share;
      env.state.ray_ends[2 * ray] = point.x, env.state.ray_ends[2 * ray + 1] = point.y;
    }
  }

  template <class Real>
  static double less_costs(double gain, const std::array<double, 4>& efforts) {
    auto reward = static_cast<Real>(gain);
    for (const double effort : efforts) {
      reward -= static_cast<Real>(0.00035 * kTorque) * static_cast<Real>(effort);
    }
    return reward;
  }

  std::array<std::array<double, 2>, kRays> reaches_{};
};

}  // namespace envbatch::box2d
