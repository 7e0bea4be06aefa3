// A MuJoCo task as a single env.
#include "bindings/setup.hpp"
#include "bindings/single/slot.hpp"
#include "families/mujoco/env_layer.hpp"

namespace envbatch {

void bind_mujoco(py::module_& module) {
  module.def("mujoco_layer", [](const std::shared_ptr<PythonChain>& chain, const Tables& tables,
                                const Blobs& blobs, const Loans& loans, py::handle example_reward) {
    return mujoco::make_env_layer(chain, setup_of(1, true, tables, blobs, loans),
                                  kind_of_reward(example_reward));
  });
}

}  // namespace envbatch
