#include "bindings/replay_intake.hpp"

#include <algorithm>

#include "bindings/gil.hpp"

namespace envbatch::replay {
namespace {

constexpr int kPacked = py::array::c_style | py::detail::npy_api::NPY_ARRAY_ALIGNED_;

enum Place : std::size_t { kEnvIds, kIsAutoreset, kIsFirst, kIsLast, kIsTerminal, kObservations };

}  // namespace

void Intake::expect(const Formats& formats, std::size_t observation_fields) {
  std::vector<std::size_t> sizes{sizeof(std::int64_t), 1, 1, 1, 1};
  for (std::size_t place = 0; place < observation_fields + fields_.size(); ++place) {
    const std::size_t field = place < observation_fields ? place : place - observation_fields;
    sizes.push_back(fields_[field].bytes *
                    (field < observation_fields ? writer_.arriving_depth() : 1));
  }
  require(formats.size() == sizes.size(), "a field has no format");
  for (std::size_t place = 0; place < sizes.size(); ++place) {
    std::size_t bytes = formats[place].first.itemsize();
    for (const py::ssize_t extent : formats[place].second) bytes *= extent;
    require(bytes == sizes[place], "a format does not fit its field");
  }
  formats_ = formats;
  observation_fields_ = observation_fields;
}

bool Intake::add(const py::list& arrays) {
  const py::ssize_t count = PyObject_Length(arrays[std::size_t{kEnvIds}].ptr());
  PyErr_Clear();
  if (arrays.size() != formats_.size()) return false;
  Columns columns;
  for (const auto& [dtype, shape] : formats_) {
    const py::handle given = arrays[columns.size()];
    if (!py::isinstance<py::array>(given)) return false;
    const auto array = py::reinterpret_borrow<py::array>(given);
    const auto rank = static_cast<std::size_t>(array.ndim());
    if (!array.dtype().equal(dtype) || (array.flags() & kPacked) != kPacked ||
        rank != shape.size() + 1 || array.shape(0) != count ||
        !std::equal(shape.begin(), shape.end(), array.shape() + 1)) {
      return false;
    }
    columns.push_back(static_cast<const std::byte*>(array.data()));
  }

  bool follows_on = !reached_.empty();
  for (std::size_t field = 0; field < reached_.size(); ++field) {
    follows_on &= reached_[field].is(arrays[kObservations + field]);
  }
  reached_.clear();
  const auto marks = [&](Place at) { return reinterpret_cast<const std::uint8_t*>(columns[at]); };
  const auto values = columns.end() - fields_.size();
  const Steps steps{static_cast<std::size_t>(count),
                    reinterpret_cast<const std::int64_t*>(columns[kEnvIds]),
                    marks(kIsAutoreset),
                    marks(kIsFirst),
                    marks(kIsLast),
                    marks(kIsTerminal),
                    {columns.begin() + kObservations, values},
                    {values, columns.end()},
                    follows_on};
  without_gil([&] { writer_.add(steps); });
  for (std::size_t field = 0; field < observation_fields_; ++field) {
    reached_.push_back(arrays[kObservations + observation_fields_ + field]);
  }
  return true;
}

}  // namespace envbatch::replay
