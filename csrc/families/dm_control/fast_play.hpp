// Steps envs on our own engine, one in each lane.
#pragma once

#include "families/dm_control/rules.hpp"
#include "sim/mujoco/fast_physics.hpp"

namespace envbatch::dm_control {

struct Lane {
  // Both point at the same arrays.
  Scene scene;
  rigid::Env env;
  rigid::Constants constants;
  Play play{};
};

class FastPlay {
 public:
  FastPlay(const Setup& setup, const Rules& rules)
      : rules_(rules), geom_bodies_(Settings(setup).indices("geom_bodyid")) {
    const unsigned needs = rules.task->needs;
    if (needs & kPlaces) readings_ |= rigid::kPlaces;
    if (needs & kFrames) readings_ |= rigid::kOrientations;
    if (needs & (kMotionSensors | kForceSensors)) readings_ |= rigid::kSensors;
  }

  unsigned readings() const { return readings_; }

  // Leaves each scene as its task needs it.
  void advance(rigid::Engine& engine, Lane* const* lanes, std::size_t count, int frames) const {
    rigid::Env envs[rigid::kMostLanes];
    for (std::size_t lane = 0; lane < count; ++lane) envs[lane] = lanes[lane]->env;
    engine.step(envs, count, frames, readings_);
    for (std::size_t lane = 0; lane < count; ++lane) {
      lanes[lane]->env.trouble = envs[lane].trouble;
      if (rules_.task->needs & kGeoms) place_geoms(lanes[lane]->scene);
    }
  }

  // One step of the caller's. `have_own_constants` is false if the engine has those of them all.
  void play(rigid::Engine& engine, Lane* const* all, std::size_t count,
            bool have_own_constants) const {
    Lane* lanes[rigid::kMostLanes];
    std::copy_n(all, count, lanes);
    for (std::size_t repeat = 0, loaded = 0; repeat < std::size_t(rules_.repeats) && count > 0;
         ++repeat) {
      if (have_own_constants && std::exchange(loaded, count) != count) load(engine, lanes, count);
      advance(engine, lanes, count, rules_.frames);
      std::size_t going_on = 0;
      for (std::size_t index = 0; index < count; ++index) {
        Lane& lane = *lanes[index];
        if (has_blown_up(lane)) continue;
        rules_.count(lane.scene, lane.play);
        if (!lane.play.is_last) lanes[going_on++] = &lane;
      }
      count = going_on;
    }
  }

  static void require_valid(const Lane& lane) {
    if (has_blown_up(lane)) throw InvalidState(mujoco::warning_of(lane.env.trouble));
  }

 private:
  static bool has_blown_up(const Lane& lane) {
    const rigid::Trouble trouble = lane.env.trouble;
    return trouble != rigid::Trouble::kNone && trouble != rigid::Trouble::kUnsolved;
  }

  static void load(rigid::Engine& engine, Lane* const* lanes, std::size_t count) {
    rigid::Constants constants[rigid::kMostLanes];
    for (std::size_t lane = 0; lane < count; ++lane) constants[lane] = lanes[lane]->constants;
    engine.set_constants(constants, count);
  }

  // The engine knows only the geoms that collide, and a task may move the others.
  void place_geoms(const Scene& scene) const {
    for (std::size_t geom = 0; geom < geom_bodies_.size(); ++geom) {
      const std::size_t body = geom_bodies_[geom];
      const Vector own = row_of(scene.geom_pos, geom);
      for (const Axis axis : {kX, kY, kZ}) {
        const Vector row = scene.frame(body).row(axis);
        scene.geom_xpos[3 * geom + axis] =
            scene.xpos[3 * body + axis] + (row.x * own.x + row.y * own.y + row.z * own.z);
      }
    }
  }

  const Rules& rules_;
  const std::vector<std::size_t> geom_bodies_;
  unsigned readings_ = rigid::kAfterwards;
};

}  // namespace envbatch::dm_control
