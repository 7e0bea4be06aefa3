// The installed Box2D, images of Python's worlds, and a Box2D task as a single env.
#include <cstring>

#include "bindings/arrays.hpp"
#include "bindings/setup.hpp"
#include "bindings/single/slot.hpp"
#include "core/platform.hpp"
#include "families/box2d/layers.hpp"
#include "sim/box2d/image.hpp"
#include "sim/box2d/probe.hpp"

namespace envbatch {
namespace {

using Addresses = std::vector<std::uintptr_t>;

box2d::World box2d_world_at(std::uintptr_t address) {
  return box2d::World::borrowed(reinterpret_cast<box2d::WorldData*>(address));
}

box2d::WorldLayer& world_layer(single::Layer& layer) {
  return dynamic_cast<box2d::WorldLayer&>(layer);
}

// An array for each field. One that holds a single number has no axis.
py::dict read_box2d_fields(const std::vector<Field>& fields) {
  py::dict values;
  for (const Field& field : fields) {
    const std::size_t row_bytes = field.column.row_bytes();
    const std::string_view bytes =
        field.list ? field.list->bytes(field.first)
                   : std::string_view(reinterpret_cast<const char*>(field.first), row_bytes);
    py::array array(dtype_of(field.column.type),
                    field.list ? std::vector{bytes.size() / row_bytes} : field.column.shape);
    bytes.copy(static_cast<char*>(array.mutable_data()), bytes.size());
    values[py::str(field.column.name)] = array;
  }
  return values;
}

// Those that `values` lacks stay as they are.
void write_box2d_fields(const std::vector<Field>& fields, const py::dict& values) {
  const py::object as_array = py::module_::import("numpy").attr("ascontiguousarray");
  for (const Field& field : fields) {
    const py::str name(field.column.name);
    if (!values.contains(name)) continue;
    const py::array array = as_array(values[name], dtype_of(field.column.type));
    const std::string_view bytes(static_cast<const char*>(array.data()), array.nbytes());
    require(field.list || bytes.size() == field.column.row_bytes(), "a field has the wrong size");
    if (field.list) {
      field.list->assign(field.first, bytes);
    } else {
      std::memcpy(field.first, bytes.data(), bytes.size());
    }
  }
}

std::vector<Field> fields_of(box2d::Image& image) {
  std::vector<Field> fields;
  image.list({fields, 0});
  return fields;
}

void load_box2d_layer(single::Layer& layer, const py::dict& values, std::uintptr_t world,
                      const Addresses& bodies, const Addresses& hinges,
                      const Array<double>& scenery) {
  static_cast<const PythonChain&>(layer.chain()).require_free();
  box2d::Parts parts{reinterpret_cast<box2d::WorldData*>(world),
                     {},
                     {},
                     {scenery.data(), scenery.data() + scenery.size()}};
  for (const auto each : bodies) parts.bodies.push_back(reinterpret_cast<box2d::Body*>(each));
  for (const auto each : hinges) parts.hinges.push_back(reinterpret_cast<box2d::Hinge*>(each));
  world_layer(layer).detach();
  write_box2d_fields(world_layer(layer).fields(), values);
  world_layer(layer).attach(parts);
}

}  // namespace

void bind_box2d(py::module_& module) {
  module.def("open_box2d", box2d::open_library);
  module.def("check_box2d_layout", box2d::check_layout);
  module.def("box2d_image", [](std::uintptr_t world) {
    box2d::Image image;
    box2d::take_image(box2d_world_at(world), image);
    return read_box2d_fields(fields_of(image));
  });
  module.def("apply_box2d_image", [](std::uintptr_t address, const py::dict& values) {
    box2d::Image image;
    write_box2d_fields(fields_of(image), values);
    box2d::World world = box2d_world_at(address);
    box2d::apply_image(image, world);
  });
  module.def(
      "box2d_layer",
      [](const std::shared_ptr<PythonChain>& chain, const std::string& kind, const Tables& tables,
         const Blobs& blobs, const std::string& instruction_set) -> std::shared_ptr<single::Layer> {
        require_instruction_set(instruction_set);
        Setup setup = setup_of(1, true, tables, blobs, {});
        setup.instruction_set = instruction_set;
        return box2d::make_layer(kind, chain, setup);
      });
  module.def("load_box2d_layer", load_box2d_layer);
  module.def("read_box2d_layer", [](single::Layer& layer) {
    static_cast<const PythonChain&>(layer.chain()).require_still();
    return read_box2d_fields(world_layer(layer).fields());
  });
}

}  // namespace envbatch
