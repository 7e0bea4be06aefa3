#include "bindings/single/values.hpp"

#include <pybind11/gil_safe_call_once.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "bindings/arrays.hpp"

namespace envbatch {
namespace {

using py::detail::npy_api;

py::object numpy_scalar(const py::dtype& dtype, void* value) {
  return checked(npy_api::get().PyArray_Scalar_(value, dtype.ptr(), nullptr));
}

// NumPy's scalars keep their value straight after the object's head.
template <class T> T scalar_value(py::handle scalar) {
  struct Scalar {
    PyObject head;
    T value;
  };
  return reinterpret_cast<const Scalar*>(scalar.ptr())->value;
}

void write_as(const single::Form& form, const double* values, void* out) {
  if (form.holds<std::int8_t>()) {
    std::copy_n(values, form.count(), static_cast<std::int8_t*>(out));
    return;
  }
  single::with_type(form, [&](auto* type) {
    std::copy_n(values, form.count(), static_cast<decltype(type)>(out));
  });
}

// `dtype` is the form's own.
py::object entry_of(const single::Form& form, std::size_t index, const py::dtype& dtype,
                    const std::uint8_t* bytes) {
  using single::Form;
  const Column& entry = form.entries[index];
  const Form::Look look = form.entry_looks.empty() ? Form::kArray : form.entry_looks.at(index);
  if (look == Form::kText) {
    const auto* const text = reinterpret_cast<const char*>(bytes);
    return checked(
        PyUnicode_DecodeUTF8(text, std::find(text, text + entry.row_bytes(), 0) - text, "replace"));
  }
  if (look == Form::kInteger || look == Form::kNumpyInteger) {
    std::int64_t whole;
    std::memcpy(&whole, bytes, sizeof whole);
    if (look == Form::kInteger) return py::int_(whole);
    return numpy_scalar(NumpyTypes::get().int64, &whole);
  }
  const bool is_usual = entry.type.kind == form.type.kind && entry.type.bytes == form.type.bytes;
  py::array array = empty_array(is_usual ? dtype : dtype_of(entry.type), entry.shape);
  std::memcpy(py::detail::array_proxy(array.ptr())->data, bytes, entry.row_bytes());
  return std::move(array);
}

}  // namespace

const NumpyTypes& NumpyTypes::get() {
  PYBIND11_CONSTINIT static py::gil_safe_call_once_and_store<NumpyTypes> types;
  return types
      .call_once_and_store_result([] {
        const auto type = [numpy = py::module_::import("numpy")](const char* name) {
          return reinterpret_cast<PyTypeObject*>(numpy.attr(name).ptr());
        };
        return NumpyTypes{py::dtype("f8"), py::dtype("f4"), py::dtype("i8"), py::dtype("?"),
                          type("float64"), type("float32"), type("int64"),   type("ndarray")};
      })
      .get_stored();
}

py::object checked(PyObject* made) {
  if (!made) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(made);
}

py::array empty_array(const py::dtype& dtype, const std::vector<std::size_t>& shape) {
  const npy_api& numpy = npy_api::get();
  return py::reinterpret_steal<py::array>(
      checked(numpy.PyArray_NewFromDescr_(
                  numpy.PyArray_Type_, dtype.inc_ref().ptr(), static_cast<int>(shape.size()),
                  reinterpret_cast<const Py_intptr_t*>(shape.data()), nullptr, nullptr, 0, nullptr))
          .release());
}

bool is_array_of(py::handle value, const py::dtype& dtype, const std::vector<std::size_t>& shape) {
  if (Py_TYPE(value.ptr()) != NumpyTypes::get().array) return false;
  constexpr int kFlags = npy_api::NPY_ARRAY_C_CONTIGUOUS_ | npy_api::NPY_ARRAY_ALIGNED_;
  const auto* array = py::detail::array_proxy(value.ptr());
  const auto is_same = [](std::size_t wanted, Py_intptr_t found) {
    return wanted == static_cast<std::size_t>(found);
  };
  return (array->flags & kFlags) == kFlags &&
         std::equal(shape.begin(), shape.end(), array->dimensions, array->dimensions + array->nd,
                    is_same) &&
         (array->descr == dtype.ptr() ||
          npy_api::get().PyArray_EquivTypes_(array->descr, dtype.ptr()));
}

single::Form form_of(const py::array& array) {
  single::Form form{{array.dtype().kind(), static_cast<std::size_t>(array.itemsize())},
                    {array.shape(), array.shape() + array.ndim()}};
  require(is_array_of(array, dtype_of(form.type), form.shape) && array.writeable(),
          "one of its arrays is not packed, or is read-only");
  return form;
}

std::optional<single::Action> action_at(const void* values, bool is_wide, std::size_t width,
                                        std::vector<double>& storage) {
  storage.resize(width);
  if (is_wide) std::copy_n(static_cast<const double*>(values), width, storage.begin());
  if (!is_wide) std::copy_n(static_cast<const float*>(values), width, storage.begin());
  for (const double value : storage) {
    if (std::isnan(value)) return {};
  }
  return single::Action{0, storage.data(), is_wide};
}

std::optional<single::Action> action_of(py::handle value, ActionSpace space,
                                        std::vector<double>& storage) {
  const NumpyTypes& types = NumpyTypes::get();
  const auto data = [&] { return py::detail::array_proxy(value.ptr())->data; };
  if (!space.is_discrete()) {
    const std::vector<std::size_t> shape{space.width};
    const bool is_narrow = is_array_of(value, types.float32, shape);
    if (!is_narrow && !is_array_of(value, types.float64, shape)) return {};
    return action_at(data(), !is_narrow, space.width, storage);
  }
  if (PyLong_CheckExact(value.ptr())) {
    int overflows;  // and the result is then -1, which no env takes
    return single::Action{PyLong_AsLongLongAndOverflow(value.ptr(), &overflows)};
  }
  if (Py_TYPE(value.ptr()) == types.int64_scalar) {
    return single::Action{scalar_value<std::int64_t>(value)};
  }
  if (!is_array_of(value, types.int64, {})) return {};
  return single::Action{*reinterpret_cast<const std::int64_t*>(data())};
}

std::optional<single::Reward> reward_of(py::handle value) {
  using single::Reward;
  constexpr std::int64_t kMostExact = std::int64_t{1} << 53;
  const NumpyTypes& types = NumpyTypes::get();
  const PyTypeObject* const type = Py_TYPE(value.ptr());
  if (type == &PyFloat_Type || type == types.float64_scalar) {
    return Reward{PyFloat_AS_DOUBLE(value.ptr()),
                  type == &PyFloat_Type ? Reward::kFloat : Reward::kNumpyFloat};
  }
  if (type != &PyLong_Type && type != types.int64_scalar) return {};
  int overflows = 0;
  const std::int64_t whole = type == &PyLong_Type
                                 ? PyLong_AsLongLongAndOverflow(value.ptr(), &overflows)
                                 : scalar_value<std::int64_t>(value);
  if (overflows || whole > kMostExact || whole < -kMostExact) return {};
  return Reward{static_cast<double>(whole),
                type == &PyLong_Type ? Reward::kInt : Reward::kNumpyInt};
}

single::Reward::Kind kind_of_reward(py::handle example) {
  if (const std::optional<single::Reward> reward = reward_of(example)) return reward->kind;
  throw py::value_error("its rewards are of an unusual type");
}

py::object to_python(single::Reward reward) {
  if (reward.kind == single::Reward::kFloat) return checked(PyFloat_FromDouble(reward.value));
  if (reward.kind == single::Reward::kNumpyFloat) {
    return numpy_scalar(NumpyTypes::get().float64, &reward.value);
  }
  if (reward.kind == single::Reward::kNumpyFloat32) {
    auto narrow = static_cast<float>(reward.value);
    return numpy_scalar(NumpyTypes::get().float32, &narrow);
  }
  py::object whole = checked(PyLong_FromDouble(reward.value));
  if (reward.kind == single::Reward::kInt) return whole;
  return NumpyTypes::get().int64.attr("type")(whole);
}

py::object observation_of(single::Layer& layer, const py::dtype& dtype) {
  const single::Form& form = layer.form();
  if (form.look == single::Form::kArray) {
    py::array array = empty_array(dtype, form.shape);
    layer.observe(py::detail::array_proxy(array.ptr())->data);
    return std::move(array);
  }
  return observation_in(form, dtype, single::Seen(layer).as());
}

py::object observation_in(const single::Form& form, const py::dtype& dtype, const void* bytes) {
  if (form.look == single::Form::kArray) {
    py::array array = empty_array(dtype, form.shape);
    std::memcpy(array.mutable_data(), bytes, form.bytes());
    return std::move(array);
  }
  if (form.look == single::Form::kDict) {
    py::dict entries;
    const auto* next = static_cast<const std::uint8_t*>(bytes);
    for (std::size_t index = 0; index < form.entries.size(); ++index) {
      const Column& entry = form.entries[index];
      entries[py::str(entry.name)] = entry_of(form, index, dtype, next);
      next += entry.row_bytes();
    }
    return std::move(entries);
  }
  const auto* const values = static_cast<const std::int64_t*>(bytes);
  if (form.look == single::Form::kInteger) return py::int_(values[0]);
  py::tuple parts(form.count());
  for (std::size_t index = 0; index < form.count(); ++index) parts[index] = values[index];
  return std::move(parts);
}

InfoEntry::InfoEntry(py::object key, std::size_t offset, py::handle example)
    : key_(std::move(key)), offset_(offset) {
  if (PyFloat_CheckExact(example.ptr())) {
    kind_ = kFloat;
  } else if (PyLong_CheckExact(example.ptr())) {
    kind_ = kInt;
  } else if (PyBool_Check(example.ptr())) {
    kind_ = kBool;
  } else if (PyTuple_CheckExact(example.ptr())) {
    kind_ = kChoice, choices_ = py::reinterpret_borrow<py::tuple>(example);
  } else if (PyDict_CheckExact(example.ptr())) {
    kind_ = kDict, form_.shape = {0};
    for (const auto [name, each] : py::reinterpret_borrow<py::dict>(example)) {
      entries_.emplace_back(py::reinterpret_borrow<py::object>(name), offset + form_.count(), each);
      form_.shape[0] += entries_.back().form_.count();
    }
  } else {
    kind_ = py::isinstance<py::array>(example) ? kArray : kScalar;
    const py::array array = py::module_::import("numpy").attr("array")(example);
    form_ = form_of(array);
    dtype_ = array.dtype();
    if (!form_.holds<std::int8_t>()) single::with_type(form_, [](auto) {});
  }
}

std::optional<InfoEntry::Place> InfoEntry::find(const std::vector<InfoEntry>& entries,
                                                const py::tuple& keys, std::size_t depth) {
  for (const InfoEntry& entry : entries) {
    if (depth == keys.size() || !entry.key_.equal(keys[depth])) continue;
    if (entry.kind_ == kDict) return find(entry.entries_, keys, depth + 1);
    if (depth + 1 != keys.size()) break;
    Place place{entry.offset_, entry.form_.count(), {}};
    for (const py::handle choice : entry.choices_) {
      place.choices.push_back(PyNumber_Check(choice.ptr()) ? choice.cast<double>() : NAN);
    }
    return place;
  }
  return {};
}

void InfoEntry::add(const single::Info& info, py::dict& to) const {
  require(offset_ + form_.count() <= info.values.size(), "an info has too few values");
  const double* const values = info.values.data() + offset_;
  py::object value;
  if (kind_ == kFloat) value = checked(PyFloat_FromDouble(*values));
  if (kind_ == kInt) value = checked(PyLong_FromDouble(*values));
  if (kind_ == kBool) value = py::bool_(*values != 0);
  if (kind_ == kChoice) value = choices_[static_cast<std::size_t>(*values)];
  if (kind_ == kScalar && info.is_wide && form_.holds<float>()) {
    value = to_python({*values, single::Reward::kNumpyFloat});
  } else if (kind_ == kScalar) {
    alignas(double) std::byte scalar[sizeof(double)];
    write_as(form_, values, scalar);
    value = numpy_scalar(dtype_, scalar);
  }
  if (kind_ == kArray) {
    value = empty_array(dtype_, form_.shape);
    write_as(form_, values, py::detail::array_proxy(value.ptr())->data);
  }
  if (kind_ == kDict) {
    py::dict inner;
    for (const InfoEntry& entry : entries_) entry.add(info, inner);
    value = std::move(inner);
  }
  if (PyDict_SetItem(to.ptr(), key_.ptr(), value.ptr()) != 0) throw py::error_already_set();
}

}  // namespace envbatch
