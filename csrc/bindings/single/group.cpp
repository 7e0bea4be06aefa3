#include "bindings/single/group.hpp"

#include "bindings/compiled/group_steps.hpp"
#include "bindings/single/info_batch.hpp"

namespace envbatch {

void bind_group(py::module_& module) {
  module.def("batch_plain_infos", batch_plain_infos);
  py::class_<Group>(module, "Group")
      .def(py::init([](const py::object& player, const std::optional<py::array>& observations,
                       const std::array<py::array, 4>& outcomes, const std::string& autoreset,
                       std::int32_t choices, std::size_t width, std::size_t threads, bool copy) {
        require(threads > 0, "threads must be positive");
        return std::make_unique<Group>(player, observations, outcomes, autoreset,
                                       ActionSpace{choices, width}, threads, copy);
      }))
      .def_property(
          "takes_steps", [](const Group& group) { return group.takes_steps; },
          [](Group& group, bool takes) { group.end_claim(), group.takes_steps = takes; })
      .def_readonly("plain_steps", &Group::plain_steps)
      .def_readwrite("takes_float64", &Group::takes_float64)
      .def_readonly("is_busy", &Group::is_busy)
      .def("step", &Group::step)
      .def("step_some", &Group::step_some)
      .def("native_steps", compiled::steps_of_group)
      .def("close", &Group::close);
}

}  // namespace envbatch
