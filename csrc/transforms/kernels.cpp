#include "transforms/kernels.hpp"

#include <algorithm>
#include <cmath>

#include "transforms/interleaved.hpp"
#include "transforms/scratch.hpp"

namespace envbatch::ENVBATCH_ISA {
namespace {

// Rows are often only a few values wide, so several are worked on as one to fill the registers. The
// number is the same for every instruction set, and so is the order of every sum.
std::size_t rows_at_once(std::size_t width) { return width < 64 ? 32 : 1; }

// Calls `work(first, count)` on runs of whole rows, each at most `tile` values long.
template <class Work> void in_tiles(std::size_t values, std::size_t tile, const Work& work) {
  if (tile == 0) return;
  for (std::size_t first = 0; first < values; first += tile)
    work(first, std::min(tile, values - first));
}

// Fills a tile with `value(column)`.
template <class T, class Value> void repeat(T* tile, std::size_t width, const Value& value) {
  for (std::size_t column = 0; column < width; ++column) tile[column] = value(column);
  for (std::size_t row = 1; row < rows_at_once(width); ++row)
    std::copy_n(tile, width, tile + row * width);
}

// out = apply(value, a, b), where a and b depend on the column.
template <class Number, class In, class Out, class A, class B, class Apply>
void by_column(const In* values, std::size_t rows, std::size_t width, Out* out, A a_of, B b_of,
               Apply apply) {
  const std::size_t tile = width * rows_at_once(width);
  auto* a = reinterpret_cast<Number*>(scratch<Kernels>(2 * tile * sizeof(Number)));
  Number* b = a + tile;
  repeat(a, width, a_of);
  repeat(b, width, b_of);
  in_tiles(rows * width, tile, [&](std::size_t first, std::size_t count) {
    Out* __restrict to = out + first;
    for (std::size_t at = 0; at < count; ++at) to[at] = apply(values[first + at], a[at], b[at]);
  });
}

template <class T> auto reader(const T* values) {
  return [values](std::size_t column) { return values[column]; };
}

template <class T>
void clip(const T* values, std::size_t rows, std::size_t width, const T* low, const T* high,
          T* out) {
  // NaN passes through, to be refused by whatever comes next.
  by_column<T>(values, rows, width, out, reader(low), reader(high),
               [](T value, T least, T most) { return std::min(std::max(value, least), most); });
}

template <class T>
void rescale(const T* values, std::size_t rows, std::size_t width, const T* factors,
             const T* offsets, bool is_inverse, T* out) {
  const auto run = [&](auto apply) {
    by_column<T>(values, rows, width, out, reader(factors), reader(offsets), apply);
  };
  if (is_inverse) return run([](T value, T factor, T offset) { return (value - offset) / factor; });
  run([](T value, T factor, T offset) { return factor * value + offset; });
}

// Takes sums over `rows` values of their distances from `pivot`, and of the squares of those.
void merge(Moments& moments, std::size_t column, double rows, double pivot, double sum,
           double squares) {
  const double total = moments.count + rows, shift = pivot + sum / rows - moments.mean[column];
  const double spread = std::max(squares - sum * sum / rows, 0.0);
  moments.mean[column] += shift * rows / total;
  moments.variance[column] = (moments.variance[column] * moments.count + spread +
                              shift * shift * moments.count * rows / total) /
                             total;
}

template <class T> void update(Moments& moments, const T* values, std::size_t rows) {
  if (rows == 0) return;
  const std::size_t width = moments.width, tile = width * rows_at_once(width);
  auto* __restrict sums = reinterpret_cast<double*>(scratch<Kernels>(3 * tile * sizeof(double)));
  double* __restrict squares = sums + tile, * __restrict pivots = squares + tile;
  std::fill_n(sums, tile, 0);
  std::fill_n(squares, tile, 0);
  // Distances from the first row keep one pass accurate when the mean dwarfs the spread.
  repeat(pivots, width, reader(values));
  in_tiles(rows * width, tile, [&](std::size_t first, std::size_t count) {
    for (std::size_t at = 0; at < count; ++at) {
      const double distance = values[first + at] - pivots[at];
      sums[at] += distance;
      squares[at] += distance * distance;
    }
  });
  for (std::size_t at = width; at < tile; at += width) {
    for (std::size_t column = 0; column < width; ++column) {
      sums[column] += sums[at + column];
      squares[column] += squares[at + column];
    }
  }
  for (std::size_t column = 0; column < width; ++column) {
    merge(moments, column, rows, pivots[column], sums[column], squares[column]);
  }
  moments.count += rows;
}

template <class T>
void normalize(const Moments& moments, double epsilon, const T* values, std::size_t rows,
               float* out) {
  by_column<T>(
      values, rows, moments.width, out, reader(moments.mean),
      [&](std::size_t column) { return 1 / std::sqrt(moments.variance[column] + epsilon); },
      [](T value, T mean, T scale) { return static_cast<float>((value - mean) * scale); });
}

// As bytes, which the compiler can put in vectors.
const std::uint8_t* bytes(const bool* flags) {
  return reinterpret_cast<const std::uint8_t*>(flags);
}

void accumulate(Outcomes outcomes, double gamma, float* __restrict returns, Moments* moments) {
  const double* rewards = outcomes.rewards;
  const std::uint8_t *terminated = bytes(outcomes.terminated),
                     *is_autoreset = bytes(outcomes.is_autoreset);
  const std::size_t rows = outcomes.rows;
  const auto discount = static_cast<float>(gamma);  // the reference keeps these in float32
  const auto added = [=](std::size_t row) {
    return static_cast<float>(double{returns[row] * discount * (terminated[row] == 0)} +
                              rewards[row]);
  };
  std::uint8_t any_autoreset = 0;
  for (std::size_t row = 0; row < rows; ++row) any_autoreset |= is_autoreset[row];
  if (!any_autoreset) {
    for (std::size_t row = 0; row < rows; ++row) returns[row] = added(row);
    if (moments) update(*moments, returns, rows);
    return;
  }
  auto* real = reinterpret_cast<float*>(scratch<Outcomes>(rows * sizeof(float)));
  std::size_t count = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    if (!is_autoreset[row]) real[count++] = returns[row] = added(row);
  }
  if (moments) update(*moments, real, count);
}

std::size_t tally(Outcomes outcomes, double now, EpisodeTotals totals, bool* ended) {
  const std::uint8_t *terminated = bytes(outcomes.terminated),
                     *truncated = bytes(outcomes.truncated);
  const std::uint8_t* is_autoreset = bytes(outcomes.is_autoreset);
  const double* rewards = outcomes.rewards;
  double* __restrict returns = totals.returns;
  std::int64_t* __restrict lengths = totals.lengths;
  auto* __restrict flags = reinterpret_cast<std::uint8_t*>(ended);
  const std::size_t rows = outcomes.rows;
  std::uint32_t count = 0;
  std::uint8_t any_autoreset = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    count += flags[row] = terminated[row] | truncated[row];
    any_autoreset |= is_autoreset[row];
  }
  for (std::size_t row = 0; row < rows; ++row) {
    returns[row] += rewards[row];
    ++lengths[row];
  }
  for (std::size_t row = 0; any_autoreset && row < rows; ++row) {
    if (!is_autoreset[row]) continue;
    returns[row] = lengths[row] = 0;
    totals.start_times[row] = now;
  }
  return count;
}

template <class T>
constexpr NumberKernels<T> kNumbers{clip<T>, rescale<T>, update<T>, normalize<T>};

}  // namespace

const Kernels kKernels{kNumbers<float>,
                       kNumbers<double>,
                       accumulate,
                       tally,
                       interleaved_to_grey<GreyFormula::kGymnasium>,
                       interleaved_to_grey<GreyFormula::kOpenCv>,
                       make_resizer};

}  // namespace envbatch::ENVBATCH_ISA
