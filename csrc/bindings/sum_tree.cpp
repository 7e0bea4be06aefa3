#include "replay/sum_tree.hpp"

#include <algorithm>

#include "bindings/gil.hpp"
#include "bindings/replay.hpp"
#include "bindings/replay_arrays.hpp"

namespace envbatch::replay {
namespace {

std::vector<std::size_t> slots_of(const SumTree& tree, const Rows& rows) {
  std::vector<std::size_t> slots(rows.data(), rows.data() + rows.size());
  for (std::size_t& slot : slots) slot %= tree.size();
  return slots;
}

}  // namespace

void bind_sum_tree(py::module_& module) {
  py::class_<SumTree>(module, "SumTree")
      .def(py::init([](std::size_t size) {
        require(size > 0, "a tree needs a slot");
        return SumTree(size);
      }))
      .def_property_readonly("total", &SumTree::total)
      .def_property_readonly("least", &SumTree::least)
      .def("set",
           [](SumTree& tree, const Rows& rows, const Array<double>& values) {
             const double* given = values_of(values, rows.size());
             std::vector<std::size_t> slots = slots_of(tree, rows);
             without_gil([&] { tree.set(std::move(slots), given); });
           })
      .def("get",
           [](const SumTree& tree, const Rows& rows) {
             auto values = like<double>(rows);
             double* out = values.mutable_data();
             for (const std::size_t slot : slots_of(tree, rows)) *out++ = tree.get(slot);
             return values;
           })
      .def("find", [](const SumTree& tree, const Array<double>& fractions) {
        Rows slots = like<RowNumber>(fractions);
        without_gil([&, in = fractions.data(), size = fractions.size(),
                     out = slots.mutable_data()] {
          std::transform(in, in + size, out, [&](double fraction) { return tree.find(fraction); });
        });
        return slots;
      });
}

}  // namespace envbatch::replay
