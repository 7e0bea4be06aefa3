#include "families/box2d/racer.hpp"

#include <algorithm>

namespace envbatch::box2d {
namespace {

constexpr std::uint8_t kWheelBits = 15, kVisited = 16;

void repaint(Racer::State& state, Pcg64& generator) {
  for (Racer::Paint* paint : {&state.road_paint, &state.field_paint}) {
    for (double& channel : *paint) channel = generator.uniform(0, 210);
  }
  state.grass_paint = state.field_paint;
  state.grass_paint[generator.below(3)] += 20;
}

void lay_road(Env<Racer>& env, const Track& track) {
  Racer::State& state = env.state;
  Racer::Scene& scene = env.scene;
  const auto add_quad = [&](const Quad& quad, const Racer::Paint& paint) {
    scene.quads.push_back(quad);
    state.quad_paints.insert(state.quad_paints.end(), paint.begin(), paint.end());
  };
  state.quad_paints.clear();
  state.tile_marks.assign(track.size(), 0);
  state.tile_frictions.assign(track.size(), 1);
  FixturePlan sensor;
  sensor.is_sensor = true;
  const std::vector<bool> has_kerb = track.kerbs();
  for (std::size_t index = 0; index < track.size(); ++index) {
    const Quad quad = track.tile(index);
    std::array<Vec, 4> corners;
    std::transform(quad.begin(), quad.end(), corners.begin(),
                   [](Point corner) { return vec(corner.x, corner.y); });
    const Polygon shape = polygon(corners.data(), corners.size());
    env.world.add_fixture(scene.tiles.emplace_back(env.world.add_ground()), shape, sensor);

    Racer::Paint paint = state.road_paint;
    for (double& channel : paint) channel += 0.01 * (index % 3) * 255;
    scene.quad_of_tile.push_back(scene.quads.size());
    add_quad(quad, paint);
    const double pale = index % 2 ? 0 : 255;
    if (has_kerb[index]) add_quad(track.kerb(index), {255, pale, pale});
  }
}

ByWheel<Surface> surfaces_of(const Racer::State& state) {
  ByWheel<Surface> surfaces;
  for (std::size_t tile = 0; tile < state.tile_marks.size(); ++tile) {
    for (unsigned on = state.tile_marks[tile] & kWheelBits; on; on &= on - 1) {
      Surface& surface = surfaces[__builtin_ctz(on)];
      surface = {false, std::max(surface.friction, state.tile_frictions[tile])};
    }
  }
  return surfaces;
}

// Does nothing unless `ground` is a tile.
void note_touch(Env<Racer>& env, const Body* ground, const Body* mover, bool begins) {
  Racer::State& state = env.state;
  const Racer::Scene& scene = env.scene;
  if (ground->kind == Body::kDynamic) return;
  const auto place_of = [](const auto& bodies, const Body* body) -> std::size_t {
    return std::find(bodies.begin(), bodies.end(), body) - bodies.begin();
  };
  const std::size_t tiles = scene.tiles.size(), tile = place_of(scene.tiles, ground);
  if (tile == tiles) return;
  std::copy_n(state.road_paint.begin(), 3, &state.quad_paints[3 * scene.quad_of_tile[tile]]);

  const std::size_t wheel = place_of(scene.car.wheels, mover);
  if (wheel == scene.car.wheels.size()) return;
  std::uint8_t& mark = state.tile_marks[tile];
  mark = begins ? mark | 1 << wheel : mark & ~(1 << wheel);
  if (!begins || mark & kVisited) return;
  mark |= kVisited;
  state.score += 1000.0 / tiles;
  const double share = static_cast<double>(++state.tiles_visited) / tiles;
  if (tile == 0 && share > state.lap_share) state.has_lapped = true;
}

template <class Values> bool are_within(const Values& values, double low, double high) {
  return std::all_of(values.begin(), values.end(),
                     [=](double value) { return low <= value && value < high; });
}

}  // namespace

Description Racer::describe() const {
  return {is_continuous_ ? ActionSpace::continuous(3) : ActionSpace::discrete(5),
          {column<std::uint8_t>("observation", {kSide, kSide, 3})},
          {column<bool>("lap_finished"), column<bool>("has_lap_finished")},
          {{"randomize", 1}},
          150'000};
}

void Racer::list(State& state, FieldList fields) {
  fields.add("domain_randomize", state.randomises);
  fields.add("verbose", state.is_verbose);
  fields.add("lap_complete_percent", state.next_lap_share);
  fields.add("episode_lap_percent", state.lap_share);
  fields.add("road_color", state.road_paint);
  fields.add("bg_color", state.field_paint);
  fields.add("grass_color", state.grass_paint);
  fields.add("car_colors", state.car_paints);
  fields.add("t", state.seconds);
  fields.add("reward", state.score);
  fields.add("prev_reward", state.paid_score);
  fields.add("shown_reward", state.shown_score);
  fields.add("tile_visited_count", state.tiles_visited);
  fields.add("new_lap", state.has_lapped);
  fields.add("tile_marks", state.tile_marks);
  fields.add("tile_frictions", state.tile_frictions);
  fields.add("road_poly_colors", state.quad_paints);
  state.wheels.list(fields);
}

// The reference keeps its world, so the order of these decides that of the next contacts.
void Racer::clear(Env<Racer>& env) {
  if (!env.world) {
    env.world = World({0, 0});
    return;
  }
  for (Body* const tile : env.scene.tiles) env.world.remove(tile);
  env.world.remove(env.scene.car.hull);
  for (Body* const wheel : env.scene.car.wheels) env.world.remove(wheel);
}

void Racer::build(Env<Racer>& env, bool repaints, Pcg64& generator) {
  State& state = env.state;
  state.seconds = state.score = state.paid_score = 0;
  state.tiles_visited = 0, state.has_lapped = false, state.lap_share = state.next_lap_share;
  state.car_paints = {};
  state.car_paints[12] = 0.8;
  if (repaints) repaint(state, generator);
  const Track track = Track::random(generator, state.is_verbose ? &env.printed : nullptr);
  env.scene = {};
  lay_road(env, track);
  env.scene.car = Car::build(env.world, track.start(), state.wheels);
}

// The scenery is the number of each tile's quad, and then the quads' corners.
void Racer::adopt(Scene& scene, const Parts& parts) {
  constexpr std::size_t kOfTheCar = 5, kInAQuad = 8;
  parts.require(parts.bodies.size() > kOfTheCar && parts.hinges.size() == 4);
  scene.car.hull = parts.bodies[0];
  std::copy_n(&parts.bodies[1], 4, scene.car.wheels.begin());
  std::copy_n(parts.hinges.begin(), 4, scene.car.axles.begin());
  scene.tiles.assign(parts.bodies.begin() + kOfTheCar, parts.bodies.end());

  const std::size_t tiles = scene.tiles.size();
  parts.require(parts.scenery.size() > tiles);
  scene.quads.resize((parts.scenery.size() - tiles) / kInAQuad);
  const double* next = &parts.scenery[tiles];
  for (Quad& quad : scene.quads) {
    for (Point& corner : quad) corner = {next[0], next[1]}, next += 2;
  }
  scene.quad_of_tile.clear();
  for (std::size_t tile = 0; tile < tiles; ++tile) {
    parts.require(parts.scenery[tile] >= 0 && parts.scenery[tile] < scene.quads.size());
    scene.quad_of_tile.push_back(static_cast<std::size_t>(parts.scenery[tile]));
  }
}

Result Racer::step(Env<Racer>& env, const Action& action, Pcg64&) const {
  State& state = env.state;
  if (action.is_given && is_continuous_) {
    state.wheels.control(-action.values[0], action.values[1], action.values[2]);
  } else if (action.is_given) {
    const std::int32_t choice = action.choice;
    state.wheels.control(0.6 * ((choice == 2) - (choice == 1)), 0.2 * (choice == 3),
                         0.8 * (choice == 4));
  }
  env.scene.car.prepare_step(state.wheels, surfaces_of(state));
  env.world.step(kStepSeconds, [&env](const Body* one, const Body* other, bool begins) {
    note_touch(env, one, other, begins);
    note_touch(env, other, one, begins);
  });
  state.seconds += 1 / kFramesASecond;
  state.shown_score = state.score;
  if (!action.is_given) return {};

  state.score -= 0.1;
  const double reward = state.score - std::exchange(state.paid_score, state.score);
  const Vec place = env.scene.car.hull->motion.position;
  if (std::abs(place.x) > kPlayfield || std::abs(place.y) > kPlayfield) {
    return {{-100, single::Reward::kInt}, true, false};
  }
  const auto tiles = static_cast<std::int64_t>(env.scene.tiles.size());
  if (state.tiles_visited == tiles || state.has_lapped) return {{reward}, true, true};
  return {{reward}};
}

const char* Racer::fault(const State& state, const Scene* scene) {
  // A tile is up to 5.1 lighter than the road's colour.
  if (!are_within(state.road_paint, 0, 250.9) || !are_within(state.field_paint, 0, 256) ||
      !are_within(state.grass_paint, 0, 256) || !are_within(state.quad_paints, 0, 256) ||
      !are_within(state.car_paints, 0, 256.0 / 255)) {
    return "a colour is out of range";
  }
  if (std::abs(static_cast<double>(state.tiles_visited)) > 1e15) {
    return "the count of visited tiles is out of range";
  }
  if (!state.wheels.skids.is_sound()) return "its skid marks are impossible";
  const bool fits = !scene || (state.tile_marks.size() == scene->tiles.size() &&
                               state.tile_frictions.size() == scene->tiles.size() &&
                               state.quad_paints.size() == 3 * scene->quads.size());
  return fits ? nullptr : "its tiles are not those of its track";
}

}  // namespace envbatch::box2d
