// A batch of tasks on our own engine, which steps as many envs at once as a register has lanes.
#include "families/mujoco/task_envs.hpp"
#include "sim/mujoco/fast_physics.hpp"
#include "sim/mujoco/workspaces.hpp"

namespace envbatch::mujoco {
namespace {

class FastEnvs final : public TaskEnvs {
 public:
  explicit FastEnvs(const Setup& setup) : TaskEnvs(setup), physics_(setup) {
    const auto count = static_cast<int>(setup.tables.at("workspaces").at(0));
    for (int index = 0; index < count; ++index) workspaces_.add(physics_, frames_);
  }

  Description describe() const override {
    Description result = description(ctrl_.size, physics_.frame_nanoseconds() / physics_.lanes);
    result.lanes = physics_.lanes;
    return result;
  }

  void reset(EnvSet block, const double*, Pcg64* generators, Outputs outputs) override {
    in_lanes(block, [&](Workspace& workspace, EnvSet envs) {
      each_lane(envs, [&](std::size_t lane, std::size_t env) {
        const Numbers state = states_.of(env);
        std::fill(state.begin(), state.end(), 0);
        // Where no task looks at the positions, they are left for whoever does to work out.
        flags_[env] = {/*needs_forward=*/!(readings_ & rigid::kPlaces)};
        point_at(env, workspace, lane);
        const Arrays& physics = workspace.arrays[lane];
        task_->start(physics, {generators[env], library_});
        std::fill(physics.cfrc_ext.begin(), physics.cfrc_ext.end(), 0);
      });
      // As in Gymnasium, the forces on the bodies are zero until the first step.
      if (readings_) {
        load_constants(workspace, envs);
        workspace.engine->read(workspace.envs, envs.size(), readings_ & ~rigid::kBodyForces);
      }
      each_lane(envs, [&](std::size_t lane, std::size_t env) {
        report_reset(env, workspace.arrays[lane], outputs);
      });
    });
  }

  void step(EnvSet block, const StepArrays& arrays) override {
    in_lanes(Subset(block, arrays.phases, kRunning).envs(), [&](Workspace& workspace, EnvSet envs) {
      load_constants(workspace, envs);
      each_lane(envs, [&](std::size_t lane, std::size_t env) { point_at(env, workspace, lane); });
      if (readings_ & rigid::kPlaces) update_places(workspace, envs);

      Vector before[rigid::kMostLanes];
      each_lane(envs, [&](std::size_t lane, std::size_t env) {
        const Arrays& physics = workspace.arrays[lane];
        before[lane] = task_->mark(physics);
        physics.control(action_of(env, physics, arrays));
      });
      workspace.engine->step(workspace.envs, envs.size(), frames_, readings_);
      each_lane(envs, [&](std::size_t lane, std::size_t env) {
        flags_[env].needs_forward = !(readings_ & rigid::kPlaces);
        report_step(env, workspace.arrays[lane], before[lane], arrays);
        if (const char* text = warning_of(workspace.envs[lane].trouble)) warn(env, text);
      });
    });
  }

  const char* fault(std::size_t env) const override {
    if (is_zero(friction_loss_.in(constants_.of(env)))) return TaskEnvs::fault(env);
    return "fast physics has no friction in joints, so dof_frictionloss must be zero";
  }

  void refresh(std::size_t env) override {
    const Numbers state = states_.of(env);
    flags_[env].is_pushed = !is_zero(joint_pushes_.in(state)) || !is_zero(body_pushes_.in(state));
    ++edition_;
  }

 private:
  struct Workspace {
    Workspace(const FastPhysics& physics, int frames) : engine(physics.new_engine()) {
      const rigid::Model& model = physics.model;
      const std::size_t bodies = model.bodies.size(), tendons = model.tendons.size();
      for (std::size_t lane = 0; lane < physics.lanes; ++lane) {
        const auto add = [&](Numbers& array, std::size_t size) {
          return (array = {readings.emplace_back(size).data(), size}).begin();
        };
        Arrays& own = arrays[lane];
        rigid::Env& env = envs[lane];
        env.site_xpos = add(own.site_xpos, 3 * model.sites.size());
        env.cinert = add(own.cinert, 10 * bodies);
        env.cvel = add(own.cvel, 6 * bodies);
        env.cfrc_ext = add(own.cfrc_ext, 6 * bodies);
        env.qfrc_actuator = add(own.qfrc_actuator, model.dofs);
        env.qfrc_constraint = add(own.qfrc_constraint, model.dofs);
        env.ten_length = add(own.ten_length, tendons);
        env.ten_velocity = add(own.ten_velocity, tendons);
        own.timestep = model.timestep.wide, own.dt = own.timestep * frames;
      }
    }

    const std::unique_ptr<rigid::Engine> engine;
    std::deque<std::vector<double>> readings;
    Arrays arrays[rigid::kMostLanes]{};
    rigid::Env envs[rigid::kMostLanes];
    std::uint64_t edition = 0;  // of the shared constants, if the engine has them
  };

  template <class Work> void in_lanes(EnvSet envs, const Work& work) {
    const auto workspace = workspaces_.take();
    for (std::size_t first = 0; first < envs.size(); first += physics_.lanes) {
      try {
        work(*workspace, envs.slice(first, physics_.lanes));
      } catch (const rigid::TooManyContacts& error) {
        throw failure(envs[first + error.lane], error);
      }
    }
  }

  template <class Work> void each_lane(EnvSet envs, const Work& work) const {
    std::size_t lane = 0;
    try {
      for (; lane < envs.size(); ++lane) work(lane, envs[lane]);
    } catch (const std::exception& error) {
      throw failure(envs[lane], error);
    }
  }

  void point_at(std::size_t env, Workspace& workspace, std::size_t lane) {
    const Numbers state = states_.of(env), constants = constants_.of(env);
    Arrays& arrays = workspace.arrays[lane];
    rigid::Env& it = workspace.envs[lane];
    it.qpos = (arrays.qpos = qpos_.in(state)).begin();
    it.qvel = (arrays.qvel = qvel_.in(state)).begin();
    it.ctrl = (arrays.ctrl = ctrl_.in(state)).begin();
    it.xpos = (arrays.xpos = xpos_.in(positions_.of(env))).begin();
    it.xipos = (arrays.xipos = xipos_.in(positions_.of(env))).begin();
    it.time = time_.in(state).begin();
    it.warmstart = warmstart_.in(state).begin();
    it.qfrc_applied = flags_[env].is_pushed ? joint_pushes_.in(state).begin() : nullptr;
    it.xfrc_applied = body_pushes_.in(state).begin();
    arrays.body_mass = mass_.in(constants);
    arrays.init_qpos = init_qpos_.in(constants);
    arrays.init_qvel = init_qvel_.in(constants);
  }

  void load_constants(Workspace& workspace, EnvSet envs) {
    if (constants_.is_shared() && std::exchange(workspace.edition, edition_) == edition_) return;
    rigid::Constants constants[rigid::kMostLanes];
    for (std::size_t lane = 0; lane < envs.size(); ++lane) {
      const auto of = [row = constants_.of(envs[lane])](Part part) { return part.in(row).begin(); };
      constants[lane] = {of(mass_),     of(inertia_), of(armature_), of(damping_), of(stiffness_),
                         of(friction_), of(gear_),    of(gravity_),  of(wind_)};
    }
    workspace.engine->set_constants(constants, envs.size());
  }

  // Of the envs whose state was set. Places do not depend on the constants, so any lane will do.
  void update_places(Workspace& workspace, EnvSet envs) {
    rigid::Env stale[rigid::kMostLanes];
    std::size_t count = 0;
    for (std::size_t lane = 0; lane < envs.size(); ++lane) {
      if (flags_[envs[lane]].needs_forward) stale[count++] = workspace.envs[lane];
    }
    if (count > 0) workspace.engine->read(stale, count, rigid::kPlaces);
  }

  using Part = Rows::Part;
  const Part time_ = states_.part("time"), qpos_ = states_.part("qpos"),
             qvel_ = states_.part("qvel"), warmstart_ = states_.part("warmstart"),
             ctrl_ = states_.part("ctrl"), joint_pushes_ = states_.part("qfrc_applied"),
             body_pushes_ = states_.part("xfrc_applied");
  const Part xpos_ = positions_.part("xpos"), xipos_ = positions_.part("xipos");
  const Part init_qpos_ = constants_.part("init_qpos"), init_qvel_ = constants_.part("init_qvel"),
             mass_ = constants_.part("body_mass"), inertia_ = constants_.part("body_inertia"),
             armature_ = constants_.part("dof_armature"), damping_ = constants_.part("dof_damping"),
             stiffness_ = constants_.part("jnt_stiffness"),
             friction_ = constants_.part("geom_friction"), gear_ = constants_.part("actuator_gear"),
             gravity_ = constants_.part("gravity"), wind_ = constants_.part("wind"),
             friction_loss_ = constants_.part("dof_frictionloss");

  const FastPhysics physics_;
  Workspaces<Workspace> workspaces_;
  std::uint64_t edition_ = 1;
};

}  // namespace

std::unique_ptr<Envs> make_fast_envs(const Setup& setup) {
  return std::make_unique<FastEnvs>(setup);
}

}  // namespace envbatch::mujoco
