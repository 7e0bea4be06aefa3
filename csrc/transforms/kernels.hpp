// The wrappers' kernels, for one instruction set. Every array has a row for each env.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace envbatch {

// A running mean and variance for each of `width` values, as in Gymnasium's RunningMeanStd.
struct Moments {
  double *mean, *variance;
  double count;
  std::size_t width;
};

// Of one step. `is_autoreset` marks the envs that were only reset in it.
struct Outcomes {
  const double* rewards;
  const bool *terminated, *truncated, *is_autoreset;
  std::size_t rows;
};

struct EpisodeTotals {
  double* returns;
  std::int64_t* lengths;
  double* start_times;
};

// Images are in bytes, with their channels last.
class ImageResizer {
 public:
  static constexpr std::size_t kMostSide = 1 << 20;

  virtual ~ImageResizer() = default;
  virtual void resize(const std::uint8_t* images, std::size_t count, std::uint8_t* out) const = 0;
};

struct ImageSizes {
  std::size_t height, width, channels, new_height, new_width;
};

template <class T> struct NumberKernels {
  // `low`, `high`, `factors` and `offsets` have `width` values each.
  void (*clip)(const T* values, std::size_t rows, std::size_t width, const T* low, const T* high,
               T* out);
  // factors * values + offsets, or its inverse.
  void (*rescale)(const T* values, std::size_t rows, std::size_t width, const T* factors,
                  const T* offsets, bool is_inverse, T* out);
  void (*update)(Moments& moments, const T* values, std::size_t rows);
  void (*normalize)(const Moments& moments, double epsilon, const T* values, std::size_t rows,
                    float* out);
};

struct Kernels {
  NumberKernels<float> floats;
  NumberKernels<double> doubles;
  // Adds the step to each env's discounted return, and those to `moments` unless it is null.
  void (*accumulate)(Outcomes outcomes, double gamma, float* returns, Moments* moments);
  // Adds the step to the totals, and counts the episodes that it ends.
  std::size_t (*tally)(Outcomes outcomes, double now, EpisodeTotals totals, bool* ended);
  void (*to_grey)(const std::uint8_t* rgb, std::size_t pixels, std::uint8_t* out);
  void (*to_opencv_grey)(const std::uint8_t* rgb, std::size_t pixels, std::uint8_t* out);
  std::unique_ptr<ImageResizer> (*make_resizer)(ImageSizes sizes);
};

namespace generic {
extern const Kernels kKernels;
}
namespace avx2 {
extern const Kernels kKernels;
}
namespace avx512 {
extern const Kernels kKernels;
}

}  // namespace envbatch
