// Runs an env that costs nanoseconds: state is stored by column, and kLanes envs step at once.
//
// `Env` is a struct of static members; envs/classic/mountain_car.cpp is the shortest example.
//   State<Real>, kStateNames    a struct of Reals, and their names
//   Params<Real>, kParamNames   the same for the physical constants
//   kActions, kResetOptions, kStepNanoseconds
//   reset(options, generator) -> State<double>
//   step(state, params, action) -> Outcome<Real>
//   observe(state) -> std::array<Real, N>
#pragma once

#include <array>
#include <cstring>
#include <iterator>
#include <memory>
#include <type_traits>

#include "core/aligned.hpp"
#include "core/envs.hpp"
#include "core/simd_maths.hpp"

namespace envbatch::ENVBATCH_ISA {

template <class Real> struct Outcome {
  Real reward;
  Mask terminated;
};

// Up to kLanes envs. A `Whole` group is kLanes consecutive envs and moves with plain loads and
// stores. Any other touches only its own envs' values, as other threads may have their neighbours.
template <bool Whole> struct Group {
  EnvSet envs;

  template <class Real, class T> Real load(const T* column) const {
    if constexpr (Whole) return Real::load(column + envs[0]);
    // The same in every lane, so that the C library is called only once for it.
    if (envs.size() == 1) return Real(static_cast<double>(column[envs[0]]));
    T values[kLanes] = {};
    for (std::size_t lane = 0; lane < envs.size(); ++lane) values[lane] = column[envs[lane]];
    return Real::load(values);
  }

  template <class Real> void store(double* column, const Real& value) const {
    if constexpr (Whole) return value.store(column + envs[0]);
    double values[kLanes];
    value.store(values);
    for (std::size_t lane = 0; lane < envs.size(); ++lane) column[envs[lane]] = values[lane];
  }

  void store(std::uint8_t* column, const Mask& mask) const {
    const std::uint32_t bits = lane_bits(mask);
    if constexpr (Whole) {
      for (std::size_t lane = 0; lane < kLanes; lane += 4) {
        // The product spreads four bits over four bytes.
        const std::uint32_t bytes = (bits >> lane & 15) * 0x00204081 & 0x01010101;
        std::memcpy(column + envs[0] + lane, &bytes, sizeof bytes);
      }
    } else {
      for (std::size_t lane = 0; lane < envs.size(); ++lane) column[envs[lane]] = bits >> lane & 1;
    }
  }
};

// The observations of a block, gathered by column and then turned into rows all at once. Turning
// each group as it came would read values that are still on their way to the cache, and stall.
template <std::size_t Width> class ObservationBlock {
 public:
  template <class Real> void append(const std::array<Real, Width>& group) {
#pragma GCC unroll 16
    for (std::size_t index = 0; index < Width; ++index) group[index].store(&columns_[index][size_]);
    size_ += kLanes;
  }

  void write(EnvSet block, float* rows) const {
    std::size_t position = 0;
    block.for_each([&](std::size_t env) {
      for (std::size_t index = 0; index < Width; ++index) {
        rows[env * Width + index] = columns_[index][position];
      }
      ++position;
    });
  }

 private:
  static_assert(kBlockSize % kLanes == 0);
  alignas(kCacheLine) float columns_[Width][kBlockSize];
  std::size_t size_ = 0;
};

// A `Record<double>` for each env, stored as one column for each member.
template <template <class> class Record> class Table {
 public:
  static constexpr std::size_t kWidth = sizeof(Record<double>) / sizeof(double);

  // The extra cache line keeps the columns of a power-of-two batch out of each other's cache sets.
  explicit Table(std::size_t rows)
      : rows_(rows), pitch_((rows + 7) / 8 * 8 + 8), values_(pitch_ * kWidth) {}

  std::size_t rows() const { return rows_; }

  template <class Real> Record<Real> broadcast(std::size_t row) const {
    return make<Real>([&](const double* column) { return Real(column[row]); });
  }

  template <class Real, class AnyGroup> Record<Real> load(const AnyGroup& group) const {
    return make<Real>([&](const double* column) { return group.template load<Real>(column); });
  }

  void set(std::size_t row, const Record<double>& record) {
    each_member(record, [&](double* column, double value) { column[row] = value; });
  }

  template <class Real, class AnyGroup>
  void store(const AnyGroup& group, const Record<Real>& record) {
    each_member(record, [&](double* column, const Real& value) { group.store(column, value); });
  }

  void list(FieldList fields, const char* const (&names)[kWidth]) {
    for (std::size_t index = 0; index < kWidth; ++index) {
      fields.add(names[index], values_[index * pitch_]);
    }
  }

 private:
  template <class Real, class Read> Record<Real> make(Read read) const {
    return make<Real>(read, std::make_index_sequence<kWidth>{});
  }

  template <class Real, class Read, std::size_t... Index>
  Record<Real> make(Read read, std::index_sequence<Index...>) const {
    return {read(&values_[Index * pitch_])...};
  }

  template <class Real, class Write> void each_member(const Record<Real>& record, Write write) {
    static_assert(sizeof record == kWidth * sizeof(Real));
    const auto* members = reinterpret_cast<const Real*>(&record);
    double* const values = values_.data();
    const std::size_t pitch = pitch_;
#pragma GCC unroll 16
    for (std::size_t index = 0; index < kWidth; ++index)
      write(values + index * pitch, members[index]);
  }

  std::size_t rows_, pitch_;
  AlignedVector<double> values_;
};

// An env whose step is random has `noise_bound(params)`. Its `step` then takes a fourth argument,
// drawn uniformly within that bound, or 0 without a draw where the bound is not positive.
template <class Env, class = void> constexpr bool kHasNoise = false;
template <class Env>
constexpr bool kHasNoise<Env, std::void_t<decltype(&Env::template noise_bound<double>)>> = true;

template <class Env, bool Exact> class ColumnEnvs final : public Envs {
  using Real = Lanes<Exact>;
  using State = typename Env::template State<Real>;
  using Params = typename Env::template Params<Real>;
  static constexpr std::size_t kWidth = std::tuple_size_v<decltype(Env::observe(State{}))>;

 public:
  explicit ColumnEnvs(std::size_t size) : states_(size), params_(1) {}

  Description describe() const override {
    constexpr double kLibmSlowdown = 10;
    return {Env::kActions,
            {column<float>("observation", {kWidth})},
            {},
            {std::begin(Env::kResetOptions), std::end(Env::kResetOptions)},
            Env::kStepNanoseconds * (Exact ? kLibmSlowdown : 1)};
  }

  void reset(EnvSet block, const double* options, Pcg64* generators, Outputs outputs) override {
    block.for_each(
        [&](std::size_t env) { states_.set(env, Env::reset(options, generators[env])); });
    observe(block, outputs);
  }

  [[gnu::flatten]] void step(EnvSet block, const StepArrays& shared_arrays) override {
    const StepArrays arrays = shared_arrays;
    ObservationBlock<kWidth> observations;
    Params params = params_.template broadcast<Real>(0);
    in_groups(block, [&](auto group) {
      if (!shares_params()) params = params_.template load<Real>(group);
      State state = states_.template load<Real>(group);
      const Real action = Env::kActions.is_discrete()
                              ? group.template load<Real>(arrays.actions.discrete)
                              : group.template load<Real>(arrays.actions.continuous);
      Outcome<Real> outcome;
      if constexpr (kHasNoise<Env>) {
        outcome = Env::step(state, params, action, noise(Env::noise_bound(params), group, arrays));
      } else {
        outcome = Env::step(state, params, action);
      }
      states_.store(group, state);
      group.store(arrays.rewards, outcome.reward);
      group.store(arrays.terminated, outcome.terminated);
      observations.append(Env::observe(state));
    });
    observations.write(block, arrays.outputs.column<float>(0));
  }

  [[gnu::flatten]] void observe(EnvSet block, Outputs outputs) override {
    ObservationBlock<kWidth> observations;
    in_groups(block, [&](auto group) {
      observations.append(Env::observe(states_.template load<Real>(group)));
    });
    observations.write(block, outputs.column<float>(0));
  }

  std::vector<Field> fields() override {
    std::vector<Field> fields;
    states_.list({fields, sizeof(double)}, Env::kStateNames);
    params_.list({fields, shares_params() ? 0 : sizeof(double)}, Env::kParamNames);
    return fields;
  }

  void unshare() override {
    Table<Env::template Params> each(states_.rows());
    const auto shared = params_.template broadcast<double>(0);
    for (std::size_t env = 0; env < each.rows(); ++env) each.set(env, shared);
    params_ = std::move(each);
  }

 private:
  bool shares_params() const { return params_.rows() == 1; }

  template <class Visit> static void in_groups(EnvSet block, Visit visit) {
    std::size_t offset = 0;
    if (block.is_range()) {
      for (const std::size_t first = block[0]; offset + kLanes <= block.size(); offset += kLanes) {
        visit(Group<true>{EnvSet::range(first + offset, first + offset + kLanes)});
      }
    }
    for (; offset < block.size(); offset += kLanes)
      visit(Group<false>{block.slice(offset, kLanes)});
  }

  template <class AnyGroup>
  static Real noise(const Real& bound, const AnyGroup& group, const StepArrays& arrays) {
    if (!any(bound > 0.0)) return 0.0;
    double values[kLanes];
    bound.store(values);
    for (std::size_t lane = 0; lane < group.envs.size(); ++lane) {
      const std::size_t env = group.envs[lane];
      const bool draws = values[lane] > 0 && arrays.phases[env] == kRunning;
      values[lane] = draws ? arrays.generators[env].uniform(-values[lane], values[lane]) : 0;
    }
    return Real::load(values);
  }

  Table<Env::template State> states_;
  Table<Env::template Params> params_;  // a single row until an env's constants differ
};

template <class Env> std::unique_ptr<Envs> make_column_envs(const Setup& setup) {
  if (setup.exact) return std::make_unique<ColumnEnvs<Env, true>>(setup.size);
  return std::make_unique<ColumnEnvs<Env, false>>(setup.size);
}

}  // namespace envbatch::ENVBATCH_ISA
