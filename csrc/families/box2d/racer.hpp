// CarRacing: a lap of a random track, driven from pictures (Klimov).
#pragma once

#include "families/box2d/car.hpp"
#include "families/box2d/digits.hpp"

namespace envbatch::box2d {

class Racer {
 public:
  using Paint = std::array<double, 3>;

  struct State {
    std::uint8_t randomises = false, is_verbose = false;
    // The share of the tiles that makes a lap: from the next reset on, and in this episode.
    double next_lap_share = 0, lap_share = 0;
    Paint road_paint{}, field_paint{}, grass_paint{};
    // The wheels' and then the hull's, from 0 to 1.
    std::array<double, 15> car_paints{};
    double seconds = 0, score = 0, paid_score = 0, shown_score = 0;
    std::int64_t tiles_visited = 0;
    std::uint8_t has_lapped = false;
    Wheels wheels;
    // Of each tile. A mark has a bit for each wheel that is on it, and kVisited.
    std::vector<std::uint8_t> tile_marks;
    std::vector<double> tile_frictions;
    // Three for each quad.
    std::vector<double> quad_paints;
  };

  struct Scene {
    Car car;
    std::vector<Body*> tiles;
    // The tiles and the kerbs, in the order of drawing.
    std::vector<Quad> quads;
    std::vector<std::size_t> quad_of_tile;
  };

  static constexpr std::size_t kSide = 96;
  using Observation = std::array<std::uint8_t, kSide * kSide * 3>;

  explicit Racer(const Setup& setup)
      : is_continuous_(flag_in(setup, "continuous")),
        has_avx2_(setup.instruction_set != "generic"),
        digits_(setup) {}

  Description describe() const;
  static void list(State& state, FieldList fields);
  static bool variant(const State& state, const double* options) {
    return state.randomises && options[0] != 0;
  }
  static void clear(Env<Racer>& env);
  static void build(Env<Racer>& env, bool repaints, Pcg64& generator);
  static void extend(Env<Racer>&, const State&) {}
  static void adopt(Scene& scene, const Parts& parts);
  Result step(Env<Racer>& env, const Action& action, Pcg64&) const;
  // It is in picture.cpp.
  void observe(const Env<Racer>& env, Observation& observation) const;
  static const char* fault(const State& state, const Scene* scene);

 private:
  const bool is_continuous_, has_avx2_;
  const Digits digits_;
};

}  // namespace envbatch::box2d
