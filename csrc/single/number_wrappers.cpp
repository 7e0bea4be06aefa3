// Wrappers that do arithmetic on actions, rewards and observations, rounding where NumPy does.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "single/wrappers.hpp"

namespace envbatch::single {
namespace {

// As `numpy.clip`: NaN passes through.
double clipped(double value, double low, double high) {
  value = value > low || std::isnan(value) ? value : low;
  return value < high || std::isnan(value) ? value : high;
}

// Each value of an action is changed with the help of its own entries in two arrays.
template <class T> class ActionChange : public Layer {
 public:
  explicit ActionChange(const Parts& parts)
      : Layer(parts.inner),
        values_(chain_->actions.width),
        first_(parts.array<T>(1, values_.size())),
        second_(parts.array<T>(2, values_.size())) {
    require_that(!chain_->actions.is_discrete(), "the actions below it are discrete");
  }

  bool can_step(const Action& action) const final {
    return action.values && Layer::can_step(changed(action));
  }
  Outcome step(const Action& action, bool is_seen) final {
    return inner().step(changed(action), is_seen);
  }
  void step_ahead(const Action& action) final { inner().step_ahead(changed(action)); }
  Teammate* begin_step(const Action& action) final { return inner().begin_step(changed(action)); }

 private:
  virtual double change(double value, T first, T second, bool is_wide) const = 0;

  Action changed(const Action& action) const {
    const bool is_wide = action.is_wide || std::is_same_v<T, double>;
    for (std::size_t index = 0; index < values_.size(); ++index) {
      values_[index] = change(action.values[index], first_[index], second_[index], is_wide);
    }
    return {0, values_.data(), is_wide};
  }

  mutable std::vector<double> values_;
  const T *first_, *second_;
};

template <class T> class ClipAction final : public ActionChange<T> {
  using ActionChange<T>::ActionChange;

  double change(double value, T low, T high, bool) const override {
    return clipped(value, low, high);
  }
};

template <class T> class RescaleAction final : public ActionChange<T> {
  using ActionChange<T>::ActionChange;

  double change(double value, T factor, T offset, bool is_wide) const override {
    return is_wide ? (value - offset) / factor : (static_cast<float>(value) - offset) / factor;
  }
};

class ClipReward final : public Layer {
 public:
  explicit ClipReward(const Parts& parts) : Layer(parts.inner), its_(parts.numbers<Numbers>()) {}

  Outcome step(const Action& action, bool is_seen) override {
    Outcome outcome = inner().step(action, is_seen);
    const Reward given = outcome.reward;
    if (given.kind == Reward::kNumpyFloat32 && !its_.has_numpys_bounds) {
      outcome.reward.value = static_cast<float>(clipped(given.value, its_.low, its_.high));
      return outcome;
    }
    const bool is_whole = given.kind == Reward::kInt || given.kind == Reward::kNumpyInt;
    outcome.reward = {clipped(given.value, its_.low, its_.high),
                      is_whole && its_.has_whole_bounds ? Reward::kNumpyInt : Reward::kNumpyFloat};
    return outcome;
  }

 private:
  struct Numbers {
    double low, high, has_whole_bounds, has_numpys_bounds;
  };
  const Numbers& its_;
};

class RewardSign final : public Layer {
 public:
  using Layer::Layer;

  Outcome step(const Action& action, bool is_seen) override {
    Outcome outcome = inner().step(action, is_seen);
    const double value = outcome.reward.value;
    outcome.reward = {std::isnan(value) ? value : (value > 0) - (value < 0), Reward::kNumpyFloat};
    return outcome;
  }
};

// The running moments of `count` values and one more, by the parallel formula (Chan et al., 1979)
// for a batch of one.
template <class T> void add_to_moments(T value, double count, T& mean, T& variance) {
  const T before = static_cast<T>(count), after = static_cast<T>(count + 1);
  const T change = value - mean;
  const T own_variance = (value - value) * (value - value);  // NaN unless it is finite
  mean += change / after;
  variance = (variance * before + own_variance + change * change * before / after) / after;
}

class NormalizeReward final : public Layer {
 public:
  explicit NormalizeReward(const Parts& parts)
      : Layer(parts.inner), its_(parts.numbers<Numbers>()) {}

  Outcome step(const Action& action, bool is_seen) override {
    Outcome outcome = inner().step(action, is_seen);
    const double reward = outcome.reward.value;
    its_.discounted = its_.discounted * its_.gamma * !outcome.terminated + reward;
    if (its_.updates) add_to_moments(its_.discounted, its_.count++, its_.mean, its_.variance);
    outcome.reward = {reward / std::sqrt(its_.variance + its_.epsilon), Reward::kNumpyFloat};
    return outcome;
  }

 private:
  struct Numbers {
    double gamma, epsilon, updates, discounted, mean, variance, count;
  };
  Numbers& its_;
};

// `T` is the type of its moments, in which NumPy also does the arithmetic.
template <class T> class NormalizeObservation final : public Layer {
 public:
  explicit NormalizeObservation(const Parts& parts)
      : Layer(parts.inner),
        its_(parts.numbers<Numbers>()),
        normalized_(form_.count()),
        means_(parts.array<T>(1, normalized_.size())),
        variances_(parts.array<T>(2, normalized_.size())) {
    require_that(form_.look == Form::kArray && !form_.shape.empty(), "it is not over arrays");
    with_type(form_, [](auto) {});
    form_.type = type_of<float>();
  }

  bool can_step(const Action& action) const override {
    return its_.is_steady && Layer::can_step(action);
  }
  bool can_reset() const override { return its_.is_steady && Layer::can_reset(); }

  Outcome step(const Action& action, bool) override {
    const Outcome outcome = inner().step(action, true);
    normalize();
    return outcome;
  }

  void reset() override {
    inner().reset();
    normalize();
  }

  void observe(void* out) override { std::memcpy(out, normalized_.data(), form_.bytes()); }
  double nanoseconds() const override { return Layer::nanoseconds() + 5 * normalized_.size(); }

 private:
  void normalize() {
    const Seen seen(inner());
    with_type(inner().form(), [&](auto* type) {
      const auto* values = seen.as<std::remove_pointer_t<decltype(type)>>();
      const T epsilon = static_cast<T>(its_.epsilon);
      for (std::size_t index = 0; index < normalized_.size(); ++index) {
        const T value = static_cast<T>(values[index]);
        if (its_.updates) add_to_moments(value, its_.count, means_[index], variances_[index]);
        normalized_[index] = (value - means_[index]) / std::sqrt(variances_[index] + epsilon);
      }
    });
    its_.count += its_.updates;
  }

  struct Numbers {
    double epsilon, updates, count;
    // False while Python's moments are float32, and the next update would change that.
    double is_steady;
  };
  Numbers& its_;
  std::vector<float> normalized_;
  T *means_, *variances_;
};

template <class T> class RescaleObservation final : public Layer {
 public:
  explicit RescaleObservation(const Parts& parts)
      : Layer(parts.inner),
        factors_(parts.array<T>(1, form_.count())),
        offsets_(parts.array<T>(2, form_.count())) {
    require_that(form_.holds<T>() && form_.shape == parts.arrays[1].form.shape,
                 "the observations below it are not of their space's dtype and shape");
  }

  void observe(void* out) override {
    inner().observe(out);
    T* const values = static_cast<T*>(out);
    for (std::size_t index = 0, count = form_.count(); index < count; ++index) {
      values[index] = factors_[index] * values[index] + offsets_[index];
    }
  }

 private:
  const T *factors_, *offsets_;
};

// Gives the same values in the dtype and shape of its second array.
class Recast final : public Layer {
 public:
  explicit Recast(const Parts& parts) : Layer(parts.inner) {
    const Form from = std::exchange(form_, parts.arrays.at(1).form);
    require_that(from.look == Form::kArray && from.count() == form_.count() && !form_.shape.empty(),
                 "the observations below it are not arrays of their space's size");
    is_copy_ = from.type.kind == form_.type.kind && from.type.bytes == form_.type.bytes;
    require_that(is_copy_ || form_.type.kind == 'f', "it casts to whole numbers");
    for (const Form& form : {from, form_}) with_type(form, [](auto) {});
  }

  void observe(void* out) override {
    if (is_copy_) return inner().observe(out);
    const Seen seen(inner());
    with_type(inner().form(), [&](auto* type) {
      const auto* values = seen.as<std::remove_pointer_t<decltype(type)>>();
      if (form_.holds<float>()) std::copy_n(values, form_.count(), static_cast<float*>(out));
      if (form_.holds<double>()) std::copy_n(values, form_.count(), static_cast<double*>(out));
    });
  }

 private:
  bool is_copy_;
};

// Makes one array of a dictionary's. Its second array says which of them comes first, and so on.
class Join final : public Layer {
 public:
  explicit Join(const Parts& parts) : Layer(parts.inner) {
    require_that(form_.look == Form::kDict && form_.entry_looks.empty(),
                 "the observations below it are not a dictionary of like arrays");
    std::vector<std::size_t> starts{0};
    for (const Column& entry : form_.entries) starts.push_back(starts.back() + entry.row_bytes());
    const std::int64_t* order = parts.array<std::int64_t>(1, form_.entries.size());
    std::size_t bytes = 0;
    for (std::size_t left = form_.entries.size(); left > 0; --left, ++order) {
      bytes += pieces_.emplace_back(starts.at(*order), form_.entries.at(*order).row_bytes()).second;
    }
    form_ = {form_.type, {bytes / form_.type.bytes}};
  }

  void observe(void* out) override {
    const Seen seen(inner());
    auto* next = static_cast<std::uint8_t*>(out);
    for (const auto& [start, bytes] : pieces_) next = std::copy_n(seen.as() + start, bytes, next);
  }

 private:
  std::vector<std::pair<std::size_t, std::size_t>> pieces_;
};

// Its second array has the number of choices of each whole number below it.
class OneHot final : public Layer {
 public:
  explicit OneHot(const Parts& parts) : Layer(parts.inner) {
    require_that(form_.look == Form::kInteger || form_.look == Form::kTuple,
                 "the observations below it are not whole numbers");
    const std::int64_t* sizes = parts.array<std::int64_t>(1, form_.count());
    sizes_.assign(sizes, sizes + form_.count());
    form_ = {type_of<std::int64_t>(), {0}};
    for (const std::size_t size : sizes_) form_.shape[0] += size;
  }

  void observe(void* out) override {
    const Seen seen(inner());
    const std::uint64_t* choice = seen.as<std::uint64_t>();
    auto* part = static_cast<std::int64_t*>(std::memset(out, 0, form_.bytes()));
    for (const std::size_t size : sizes_) {
      if (*choice >= size) throw std::out_of_range("an observation is outside its Discrete space");
      part[*choice++] = 1;
      part += size;
    }
  }

 private:
  std::vector<std::size_t> sizes_;
};

// For the type of the second array.
template <template <class> class Wrapper>
std::shared_ptr<Layer> make_of_floats(const Parts& parts) {
  if (parts.arrays.at(1).form.holds<float>()) return std::make_shared<Wrapper<float>>(parts);
  return std::make_shared<Wrapper<double>>(parts);
}

}  // namespace

std::shared_ptr<Layer> make_number_wrapper(const std::string& kind, const Parts& parts) {
  if (kind == "clip_action") return make_of_floats<ClipAction>(parts);
  if (kind == "rescale_action") return make_of_floats<RescaleAction>(parts);
  if (kind == "clip_reward") return std::make_shared<ClipReward>(parts);
  if (kind == "reward_sign") return std::make_shared<RewardSign>(parts.inner);
  if (kind == "normalize_reward") return std::make_shared<NormalizeReward>(parts);
  if (kind == "normalize_observation") return make_of_floats<NormalizeObservation>(parts);
  if (kind == "rescale_observation") return make_of_floats<RescaleObservation>(parts);
  if (kind == "recast") return std::make_shared<Recast>(parts);
  if (kind == "join") return std::make_shared<Join>(parts);
  if (kind == "one_hot") return std::make_shared<OneHot>(parts);
  return nullptr;
}

}  // namespace envbatch::single
