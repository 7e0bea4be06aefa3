// What Gymnasium's Box2D envs have in common. A task is one object, made from the Setup, that
// serves all the envs of a batch, or a single one:
//   State                    numbers, which `list(state, fields)` names
//   Scene                    an episode's bodies and scenery, which follow from its generator
//   Observation              a std::array
//   describe()
//   variant(state, options)  what else, as a flag, the next episode's scene depends on
//   clear(env)               leaves a world that is ready for the next episode
//   build(env, variant, generator)
//                            the reference's reset, up to the step that ends it
//   extend(env, state)       adds the bodies that the steps which led to `state` have made
//   adopt(scene, parts)      takes a Python env's bodies in place of building them
//   step(env, action, generator) -> Result
//   observe(env, observation)
//   fault(state, scene)      why a state is unsafe, or null
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/envs.hpp"
#include "core/libm.hpp"
#include "sim/box2d/bodies.hpp"
#include "sim/box2d/world.hpp"
#include "single/layer.hpp"

namespace envbatch::box2d {

inline constexpr double kPi = 3.141592653589793;
inline constexpr double kFramesASecond = 50;
inline constexpr float kStepSeconds = static_cast<float>(1 / kFramesASecond);
// That of the ground, and the only one that the robots collide with.
inline constexpr std::uint16_t kGround = 1;

// As it stands, that of the step with which a reset ends.
struct Action {
  bool is_given = false;
  std::int32_t choice = 0;
  std::array<double, 4> values{};
  // Whether they came as float64.
  bool is_wide = false;
};

struct Result {
  single::Reward reward;
  bool terminated = false;
  // The value of the info's one key, which most steps lack.
  std::optional<bool> note{};
};

// The objects of a Python env.
struct Parts {
  WorldData* world;
  std::vector<Body*> bodies;
  std::vector<Hinge*> hinges;
  std::vector<double> scenery;

  void require(bool is_as_usual) const {
    if (!is_as_usual) throw std::invalid_argument("its bodies are not the usual ones");
  }
};

template <class Task> struct Env {
  typename Task::State state;
  typename Task::Scene scene;
  World world;
  // Lines that the reference would have printed.
  std::string printed;
};

// The last step's score, of which a reward is the change.
struct Shaping {
  double value = 0;
  std::uint8_t is_known = false;

  void list(FieldList fields) {
    fields.add("prev_shaping", value);
    fields.add("has_prev_shaping", is_known);
  }
  double gain(double next) {
    const double change = is_known ? next - value : 0;
    value = next, is_known = true;
    return change;
  }
};

// A robot's crash and the contact of its two feet.
struct Footing {
  std::uint8_t game_over = false;
  std::array<std::uint8_t, 2> is_down{};

  void list(FieldList fields) {
    fields.add("game_over", game_over);
    fields.add("ground_contact", is_down);
  }
  // As in the reference, a foot counts as lifted once any one of its contacts has ended.
  void step(World& world, const Body* hull, std::array<const Body*, 2> feet) {
    world.step(kStepSeconds, [&](const Body* one, const Body* other, bool begins) {
      if (begins && (one == hull || other == hull)) game_over = true;
      for (std::size_t foot = 0; foot < 2; ++foot) {
        if (one == feet[foot] || other == feet[foot]) is_down[foot] = begins;
      }
    });
  }
};

inline FixturePlan material(double density, double friction, Filter filter = {}) {
  FixturePlan plan;
  plan.density = static_cast<float>(density), plan.friction = static_cast<float>(friction);
  plan.filter = filter;
  return plan;
}

inline double sign_of(double value) { return (value > 0) - (value < 0); }

// `Generator.integers(low, high)`, which draws nothing if there is no choice.
inline std::int32_t integer_from(Pcg64& generator, std::int32_t low, std::int32_t high) {
  return high - low > 1 ? low + static_cast<std::int32_t>(generator.below(high - low)) : low;
}

inline bool flag_in(const Setup& setup, const char* name) {
  return setup.tables.at(name).at(0) != 0;
}

}  // namespace envbatch::box2d
