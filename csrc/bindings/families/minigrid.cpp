// MiniGrid as a single env, and its wrappers.
#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "bindings/setup.hpp"
#include "bindings/single/slot.hpp"
#include "families/minigrid/layers.hpp"

namespace envbatch {
namespace {

using minigrid::WorldLayer;

// Each field as a whole number if it is one, and otherwise as an array.
py::dict read_world(const WorldLayer& layer) {
  static_cast<const PythonChain&>(layer.chain()).require_still();
  minigrid::World world = layer.world();
  std::vector<Field> fields;
  world.list({fields, 0});
  py::dict values;
  for (const Field& field : fields) {
    const Column& column = field.column;
    const std::string_view bytes =
        field.list ? field.list->bytes(field.first)
                   : std::string_view(reinterpret_cast<char*>(field.first), column.row_bytes());
    py::array array = empty_array(dtype_of(column.type), {bytes.size() / column.type.bytes});
    bytes.copy(static_cast<char*>(array.mutable_data()), bytes.size());
    values[py::str(column.name)] =
        array.attr(field.list || !column.shape.empty() ? "tolist" : "item")();
  }
  return values;
}

void write_world(WorldLayer& layer, const py::dict& values, bool has_begun) {
  static_cast<const PythonChain&>(layer.chain()).require_free();
  minigrid::World world = layer.world();
  std::vector<Field> fields;
  world.list({fields, 0});
  const py::object as_array = py::module_::import("numpy").attr("array");
  for (const Field& field : fields) {
    const py::str name(field.column.name);
    if (!values.contains(name)) continue;
    const py::array array = as_array(values[name], dtype_of(field.column.type));
    const std::string_view bytes(static_cast<const char*>(array.data()), array.nbytes());
    if (field.list) {
      field.list->assign(field.first, bytes);
    } else {
      require(bytes.size() == field.column.row_bytes(), "a field has the wrong size");
      bytes.copy(reinterpret_cast<char*>(field.first), bytes.size());
    }
  }
  layer.take(std::move(world), has_begun);
}

// Scripts read these on every step, so they have a quicker way.
py::tuple read_agent(const WorldLayer& layer) {
  static_cast<const PythonChain&>(layer.chain()).require_still();
  const minigrid::World& world = layer.world();
  return py::make_tuple(world.x, world.y, world.direction, world.step_count, world.mission,
                        world.carrying);
}

// pybind11 knows a slot only as a PythonSlot.
template <class... Settings>
auto above_slot(minigrid::SharedLayer (*make)(const minigrid::SharedSlot&, Settings...)) {
  return [make](const std::shared_ptr<PythonSlot>& inner, Settings... settings) {
    require(inner != nullptr, "a wrapper needs a layer below it");
    return make(inner, settings...);
  };
}

}  // namespace

void bind_minigrid(py::module_& module) {
  using minigrid::Tiles;

  py::class_<WorldLayer, single::Layer, std::shared_ptr<WorldLayer>>(module, "MiniGridLayer")
      .def(py::init<std::shared_ptr<PythonChain>, std::string, int, std::vector<std::string>,
                    bool>())
      .def("read", read_world)
      .def("read_agent", read_agent)
      .def("write", write_world);

  py::class_<Tiles, std::shared_ptr<Tiles>>(module, "MiniGridTiles")
      .def(py::init([](const Array<std::uint8_t>& pixels, const Array<std::int32_t>& numbers) {
        require(pixels.ndim() == 4 && pixels.shape(1) == pixels.shape(2) && pixels.shape(3) == 3,
                "the tiles are not square pictures");
        return Tiles{static_cast<std::size_t>(pixels.shape(0)),
                     static_cast<std::size_t>(pixels.shape(1)),
                     {pixels.data(), pixels.data() + pixels.size()},
                     {numbers.data(), numbers.data() + numbers.size()}};
      }));

  module.def("minigrid_image_only", above_slot(minigrid::image_only));
  module.def("minigrid_flat", above_slot(minigrid::flat));
  module.def("minigrid_one_hot", above_slot(minigrid::one_hot));
  module.def("minigrid_whole_grid", above_slot(minigrid::whole_grid));
  module.def("minigrid_other_view", above_slot(minigrid::other_view));
  module.def("minigrid_picture_of_grid", above_slot(minigrid::picture_of_grid));
  module.def("minigrid_picture_of_view", above_slot(minigrid::picture_of_view));
}

}  // namespace envbatch
