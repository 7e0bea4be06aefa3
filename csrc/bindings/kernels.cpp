#include "bindings/kernels.hpp"

#include <pybind11/stl.h>

#include <algorithm>
#include <cstring>

#include "bindings/arrays.hpp"
#include "bindings/gil.hpp"
#include "core/platform.hpp"
#include "transforms/kernels.hpp"

namespace envbatch {

const Kernels& kernels_for(const std::string& instruction_set) {
  require_instruction_set(instruction_set);
#ifdef ENVBATCH_X86_KERNELS
  if (instruction_set == "avx512") return avx512::kKernels;
  if (instruction_set == "avx2") return avx2::kKernels;
#endif
  return generic::kKernels;
}

namespace {

template <class T> bool holds(const py::array& array) {
  return py::isinstance<py::array_t<T, py::array::c_style>>(array);
}

template <class T> const T* in(const py::array& array, py::ssize_t size) {
  if (!holds<T>(array) || array.size() != size) {
    throw py::value_error("an array has the wrong shape or dtype for this wrapper");
  }
  return static_cast<const T*>(array.data());
}

template <class T> T* changed(py::array& array, py::ssize_t size) {
  in<T>(array, size);
  return static_cast<T*>(array.mutable_data());
}

py::ssize_t rows_of(const py::array& array) { return array.ndim() > 0 ? array.shape(0) : 0; }

Outcomes outcomes_of(const py::array& rewards, const py::array& terminated,
                     const py::array& truncated, const py::array& is_autoreset) {
  const py::ssize_t rows = rewards.size();
  return {in<double>(rewards, rows), in<bool>(terminated, rows), in<bool>(truncated, rows),
          in<bool>(is_autoreset, rows), static_cast<std::size_t>(rows)};
}

struct PythonKernels {
  const Kernels& kernels;

  // Calls `work` with a zero of the values' type and the kernels for it.
  template <class Work> auto by_type(const py::array& values, const Work& work) const {
    return holds<float>(values) ? work(0.0F, kernels.floats) : work(0.0, kernels.doubles);
  }

  py::array clip(const py::array& values, const py::array& low, const py::array& high) const {
    return by_type(values, [&](auto zero, const auto& numbers) -> py::array {
      using T = decltype(zero);
      const py::ssize_t rows = rows_of(values), width = low.size();
      auto out = like<T>(values);
      numbers.clip(in<T>(values, rows * width), rows, width, in<T>(low, width), in<T>(high, width),
                   out.mutable_data());
      return out;
    });
  }

  py::array rescale(const py::array& values, const py::array& factors, const py::array& offsets,
                    bool is_inverse) const {
    return by_type(values, [&](auto zero, const auto& numbers) -> py::array {
      using T = decltype(zero);
      const py::ssize_t rows = rows_of(values), width = factors.size();
      auto out = like<T>(values);
      numbers.rescale(in<T>(values, rows * width), rows, width, in<T>(factors, width),
                      in<T>(offsets, width), is_inverse, out.mutable_data());
      return out;
    });
  }

  double update(const py::array& values, py::array mean, py::array variance, double count) const {
    const py::ssize_t rows = rows_of(values), width = mean.size();
    Moments moments{changed<double>(mean, width), changed<double>(variance, width), count,
                    static_cast<std::size_t>(width)};
    by_type(values, [&](auto zero, const auto& numbers) {
      numbers.update(moments, in<decltype(zero)>(values, rows * width), rows);
    });
    return moments.count;
  }

  py::array normalize(const py::array& values, const py::array& mean, const py::array& variance,
                      double epsilon) const {
    const py::ssize_t rows = rows_of(values), width = mean.size();
    const Moments moments{const_cast<double*>(in<double>(mean, width)),
                          const_cast<double*>(in<double>(variance, width)), 0,
                          static_cast<std::size_t>(width)};
    auto out = like<float>(values);
    by_type(values, [&](auto zero, const auto& numbers) {
      numbers.normalize(moments, epsilon, in<decltype(zero)>(values, rows * width), rows,
                        out.mutable_data());
    });
    return out;
  }

  py::tuple accumulate(const py::array& rewards, const py::array& terminated,
                       const py::array& is_autoreset, double gamma, py::array returns, bool updates,
                       double mean, double variance, double count) const {
    Moments moments{&mean, &variance, count, 1};
    kernels.accumulate(outcomes_of(rewards, terminated, terminated, is_autoreset), gamma,
                       changed<float>(returns, rewards.size()), updates ? &moments : nullptr);
    return py::make_tuple(mean, variance, moments.count);
  }

  py::tuple tally(const py::array& rewards, const py::array& terminated, const py::array& truncated,
                  const py::array& is_autoreset, double now, py::array returns, py::array lengths,
                  py::array start_times) const {
    const py::ssize_t rows = rewards.size();
    const EpisodeTotals totals{changed<double>(returns, rows), changed<std::int64_t>(lengths, rows),
                               changed<double>(start_times, rows)};
    py::array_t<bool> ended(rows);
    const std::size_t count =
        kernels.tally(outcomes_of(rewards, terminated, truncated, is_autoreset), now, totals,
                      ended.mutable_data());
    return py::make_tuple(ended, count);
  }

  py::array to_grey(const py::array& rgb) const {
    py::array_t<std::uint8_t> out(rgb.size() / 3);
    const std::uint8_t* from = in<std::uint8_t>(rgb, 3 * out.size());
    without_gil(
        [&, to = out.mutable_data(), pixels = out.size()] { kernels.to_grey(from, pixels, to); });
    return out;
  }
};

class PythonResizer {
 public:
  PythonResizer(const PythonKernels& kernels, const std::array<std::size_t, 5>& sizes)
      : sizes_{sizes[0], sizes[1], sizes[2], sizes[3], sizes[4]} {
    const auto [least, most] = std::minmax_element(sizes.begin(), sizes.end());
    if (*least < 1 || *most > ImageResizer::kMostSide) {
      throw py::value_error("An image to resize has from 1 to 2^20 rows, columns and channels.");
    }
    resizer_ = kernels.kernels.make_resizer(sizes_);
  }

  py::array resize(const py::array& images) const {
    const std::size_t count = rows_of(images), colours = count * sizes_.channels;
    const std::uint8_t* from = in<std::uint8_t>(images, colours * sizes_.height * sizes_.width);
    py::array_t<std::uint8_t> out(colours * sizes_.new_height * sizes_.new_width);
    without_gil([&, to = out.mutable_data()] { resizer_->resize(from, count, to); });
    return out;
  }

 private:
  ImageSizes sizes_;
  std::unique_ptr<ImageResizer> resizer_;
};

// Each pixel of the stacks loses its first channels, and gains those of its pixel in `frames`.
py::array shift_in(const py::array& stacks, const py::array& frames) {
  require(stacks.ndim() > 0 && frames.ndim() > 0 && frames.size() > 0, "there are no frames");
  const py::ssize_t deep = stacks.shape(stacks.ndim() - 1), fresh = frames.shape(frames.ndim() - 1);
  require(fresh <= deep, "the frames have more channels than the stacks");
  const py::ssize_t pixels = frames.size() / fresh;
  const std::uint8_t* from = in<std::uint8_t>(stacks, pixels * deep);
  const std::uint8_t* added = in<std::uint8_t>(frames, pixels * fresh);
  auto shifted = like<std::uint8_t>(stacks);
  std::uint8_t* __restrict to = shifted.mutable_data();
  if (deep == 4 && fresh == 1) {
    // Atari's usual four greys are one word, and this form can be vectorised.
    for (py::ssize_t pixel = 0; pixel < pixels; ++pixel) {
      std::uint32_t word;
      std::memcpy(&word, from + 4 * pixel, sizeof word);
      word = word >> 8 | std::uint32_t{added[pixel]} << 24;
      std::memcpy(to + 4 * pixel, &word, sizeof word);
    }
    return std::move(shifted);
  }
  std::memcpy(to, from + fresh, pixels * deep - fresh);
  for (py::ssize_t channel = 0; channel < fresh; ++channel) {
    for (py::ssize_t pixel = 0; pixel < pixels; ++pixel) {
      to[(pixel + 1) * deep - fresh + channel] = added[pixel * fresh + channel];
    }
  }
  return std::move(shifted);
}

}  // namespace

void bind_kernels(py::module_& module) {
  module.def("shift_in", shift_in);
  py::class_<PythonKernels>(module, "Kernels")
      .def(py::init([](const std::string& name) { return PythonKernels{kernels_for(name)}; }))
      .def("clip", &PythonKernels::clip)
      .def("rescale", &PythonKernels::rescale)
      .def("update", &PythonKernels::update)
      .def("normalize", &PythonKernels::normalize)
      .def("accumulate", &PythonKernels::accumulate)
      .def("tally", &PythonKernels::tally)
      .def("to_grey", &PythonKernels::to_grey);
  py::class_<PythonResizer>(module, "Resizer")
      .def(py::init<const PythonKernels&, const std::array<std::size_t, 5>&>())
      .def("resize", &PythonResizer::resize);
}

}  // namespace envbatch
