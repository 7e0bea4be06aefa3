// A task of DeepMind Control as a single env.
#include "bindings/setup.hpp"
#include "bindings/single/slot.hpp"
#include "core/platform.hpp"
#include "families/dm_control/layers.hpp"

namespace envbatch {

void bind_dm_control(py::module_& module) {
  module.def("dm_control_layer",
             [](const std::shared_ptr<PythonChain>& chain, const Tables& tables, const Blobs& blobs,
                const Loans& loans, const std::string& instruction_set, py::handle example_reward) {
               require_instruction_set(instruction_set);
               Setup setup = setup_of(1, true, tables, blobs, loans);
               setup.instruction_set = instruction_set;
               return dm_control::make_layer(chain, setup, kind_of_reward(example_reward));
             });
  module.def("complete_dm_control_data", dm_control::complete_data);
  module.def("is_dm_control_model_as_described", dm_control::is_as_described);
}

}  // namespace envbatch
