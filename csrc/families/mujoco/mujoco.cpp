#include "families/mujoco/task_envs.hpp"

namespace envbatch {

std::unique_ptr<mujoco::Task> mujoco::make_task(const Setup& setup) {
  for (const auto make : {make_runner, make_humanoid, make_pendulum, make_arm}) {
    if (auto task = make(setup.blobs.at("task"), Arguments(setup))) return task;
  }
  throw std::invalid_argument("there is no MuJoCo task named " + setup.blobs.at("task"));
}

namespace ENVBATCH_ISA {

std::unique_ptr<Envs> make_mujoco(const Setup& setup) {
  const bool is_fast = setup.tables.count("rigid_model") > 0;
  return is_fast ? mujoco::make_fast_envs(setup) : mujoco::make_reference_envs(setup);
}

}  // namespace ENVBATCH_ISA
}  // namespace envbatch
