// A MuJoCo task as a single env, and our own engine with no task at all.
#include "bindings/setup.hpp"
#include "bindings/single/slot.hpp"
#include "core/platform.hpp"
#include "families/mujoco/layers.hpp"
#include "sim/mujoco/fast_physics.hpp"

namespace envbatch {
namespace {

Setup mujoco_setup(const Tables& tables, const Blobs& blobs, const Loans& loans,
                   const std::string& instruction_set) {
  require_instruction_set(instruction_set);
  Setup setup = setup_of(1, true, tables, blobs, loans);
  setup.instruction_set = instruction_set;
  return setup;
}

void rigid_frames(const Tables& tables, const Loans& loans, const std::string& instruction_set,
                  int frames) {
  const Setup setup = mujoco_setup(tables, {}, loans, instruction_set);
  const mujoco::FastPhysics physics(setup);
  const auto engine = physics.new_engine();
  const rigid::Constants constants = mujoco::rigid_constants(setup);
  engine->set_constants(&constants, 1);
  std::vector<rigid::Env> envs(loans.at("qpos").size());
  for (std::size_t env = 0; env < envs.size(); ++env) envs[env] = mujoco::rigid_env(setup, env);
  for (std::size_t first = 0; first < envs.size(); first += physics.lanes) {
    engine->step(&envs[first], std::min(physics.lanes, envs.size() - first), frames,
                 ~rigid::kAfterwards);
  }
}

}  // namespace

void bind_mujoco(py::module_& module) {
  module.def("mujoco_layer",
             [](const std::shared_ptr<PythonChain>& chain, const Tables& tables, const Blobs& blobs,
                const Loans& loans, const std::string& instruction_set, py::handle example_reward) {
               const auto make = tables.count("rigid_model") ? mujoco::make_fast_layer
                                                             : mujoco::make_reference_layer;
               return make(chain, mujoco_setup(tables, blobs, loans, instruction_set),
                           kind_of_reward(example_reward));
             });
  module.def("complete_mujoco_data", mujoco::complete_data);
  module.def("is_mujoco_model_as_described", mujoco::is_as_described);
  module.def("rigid_frames", rigid_frames);
}

}  // namespace envbatch
