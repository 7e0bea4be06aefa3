// What Python needs to know of a plugin before it makes a pool.
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "families/plugin/plugin.hpp"

namespace envbatch {
namespace {

py::object space_of(const envbatch_entry& entry) {
  const envbatch_space& space = entry.space;
  if (entry.text_bytes > 0) return py::make_tuple(entry.text_bytes);
  if (space.choices > 0) return py::int_(space.choices);
  const Column column = column_of(entry);
  const auto bound = [&](const double* each, double all) -> py::object {
    if (each) return py::array_t<double>(column.shape, each);
    return py::float_(all);
  };
  return py::make_tuple(bound(space.lows, space.low), bound(space.highs, space.high),
                        py::tuple(py::cast(column.shape)), dtype_of(column.type));
}

}  // namespace

void bind_plugin(py::module_& module) {
  module.def("plugin_identity", [](std::uintptr_t address) {
    const envbatch_plugin& plugin = checked_plugin(address);
    py::dict defaults;
    for (const auto& [name, value] : parameters_of(plugin)) defaults[name] = value;
    return py::make_tuple(plugin.name, plugin.state_version, defaults);
  });
  module.def("plugin_layout", [](std::uintptr_t address, const std::vector<double>& parameters) {
    const envbatch_description description = describe_plugin(checked_plugin(address), parameters);
    py::list entries;
    for (const envbatch_entry& entry : entries_of(description)) {
      entries.append(py::make_tuple(entry.name, space_of(entry)));
    }
    return py::make_tuple(entries, description.entries != nullptr,
                          space_of({"", description.action, 0}), description.state_bytes);
  });
}

}  // namespace envbatch
