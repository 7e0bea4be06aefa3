#include "bindings/plugins.hpp"

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "envs/plugin/plugin.hpp"

namespace envbatch {
namespace {

py::object space_of(const envbatch_space& space) {
  if (space.choices > 0) return py::int_(space.choices);
  const Column column = column_of("", space);
  const auto bound = [&](const double* each, double all) -> py::object {
    if (each) return py::array_t<double>(column.shape, each);
    return py::float_(all);
  };
  return py::make_tuple(bound(space.lows, space.low), bound(space.highs, space.high),
                        py::tuple(py::cast(column.shape)), dtype_of(column.type));
}

}  // namespace

void bind_plugins(py::module_& module) {
  module.def("plugin_identity", [](std::uintptr_t address) {
    const envbatch_plugin& plugin = checked_plugin(address);
    py::dict defaults;
    for (const auto& [name, value] : parameters_of(plugin)) defaults[name] = value;
    return py::make_tuple(plugin.name, plugin.state_version, defaults);
  });
  module.def("plugin_layout", [](std::uintptr_t address, const std::vector<double>& parameters) {
    const envbatch_description description = describe_plugin(checked_plugin(address), parameters);
    return py::make_tuple(space_of(description.observation), space_of(description.action),
                          description.state_bytes);
  });
}

}  // namespace envbatch
