// Games in which one choice decides a reward that comes now or much later.
#pragma once

#include "families/bsuite/game.hpp"

namespace envbatch::ENVBATCH_ISA::bsuite {

// Some bits are shown at the start, and one of them is asked for at the end.
struct MemoryChain {
  struct State {
    std::int32_t timestep = 0, query = 0;
    std::int64_t total_perfect = 0;
    double total_regret = 0;
    Bits context{};
    RandomState random;

    void list(FieldList fields) {
      fields.add("timestep", timestep), fields.add("query", query), fields.add("context", context);
      fields.add("total_perfect", total_perfect), fields.add("total_regret", total_regret);
      random.list(fields, "rng");
    }
  };

  explicit MemoryChain(const Settings& settings)
      : columns(2 + settings.count("num_bits", 1, kMostBits)),
        bits_(columns - 2),
        length_(settings.count("memory_length", 1)) {}

  void start(State& it, std::uint32_t seed) const {
    it.random.seed(seed);
    reset(it);
  }

  void reset(State& it) const {
    it.timestep = 0;
    for (std::int32_t bit = 0; bit < bits_; ++bit) it.context[bit] = toss(it.random);
    it.query = static_cast<std::int32_t>(it.random.randint(0, bits_));
  }

  Transition step(State& it, std::int32_t action) const {
    it.timestep = std::min(it.timestep, length_) + 1;
    if (it.timestep <= length_) return {0, false};
    const bool is_right = action == it.context[it.query];
    it.total_perfect += is_right, it.total_regret += 2 * !is_right;
    return {is_right ? 1.0 : -1.0, true};
  }

  // A step shows the time before it, so the bits are seen twice.
  void observe(const State& it, float* values) const {
    const std::int32_t time = std::max(it.timestep - 1, 0);
    values[0] = static_cast<float>(1 - double(time) / length_);
    values[1] = time == length_ - 1 ? it.query : 0;
    for (std::int32_t bit = 0; bit < bits_; ++bit) {
      values[2 + bit] = time == 0 ? 2 * it.context[bit] - 1 : 0;
    }
  }

  bool is_sound(const State& it) const {
    return is_within(it.timestep, length_ + 2) && is_within(it.query, bits_) &&
           it.total_perfect < std::int64_t{1} << 62;
  }

  const std::int32_t actions = 2, rows = 1, columns;

 private:
  const std::int32_t bits_, length_;
};

// The first action takes an umbrella or leaves it. All else is noise until the weather comes.
struct UmbrellaChain {
  struct State {
    std::int32_t timestep = 0, need_umbrella = 0, has_umbrella = 0;
    double total_regret = 0;
    Bits distractors{};
    RandomState random;

    void list(FieldList fields) {
      fields.add("timestep", timestep), fields.add("need_umbrella", need_umbrella);
      fields.add("has_umbrella", has_umbrella), fields.add("total_regret", total_regret);
      fields.add("distractors", distractors);
      random.list(fields, "rng");
    }
  };

  explicit UmbrellaChain(const Settings& settings)
      : columns(3 + settings.count("n_distractor", 0, kMostBits)),
        length_(settings.count("chain_length", 1)) {}

  void start(State& it, std::uint32_t seed) const {
    it.random.seed(seed);
    it.need_umbrella = toss(it.random);
  }

  void reset(State& it) const {
    it.timestep = 0;
    it.need_umbrella = toss(it.random);
    it.has_umbrella = toss(it.random);
    distract(it);
  }

  Transition step(State& it, std::int32_t action) const {
    it.timestep = std::min(it.timestep + 1, length_);
    if (it.timestep == 1) it.has_umbrella = action;
    const bool is_over = it.timestep == length_;
    const bool is_paid = is_over ? it.has_umbrella == it.need_umbrella : toss(it.random);
    it.total_regret += 2 * (is_over && !is_paid);
    distract(it);
    return {is_paid ? 1.0 : -1.0, is_over};
  }

  void observe(const State& it, float* values) const {
    values[0] = it.need_umbrella, values[1] = it.has_umbrella;
    values[2] = static_cast<float>(1 - double(it.timestep) / length_);
    std::copy_n(it.distractors.begin(), columns - 3, values + 3);
  }

  bool is_sound(const State& it) const { return is_within(it.timestep, length_ + 1); }

  const std::int32_t actions = 2, rows = 1, columns;

 private:
  void distract(State& it) const {
    for (std::int32_t bit = 0; bit < columns - 3; ++bit) it.distractors[bit] = toss(it.random);
  }

  const std::int32_t length_;
};

// The first action chooses how long to wait for a reward, and one wait pays a little more.
struct DiscountingChain {
  struct State {
    std::int32_t timestep = 0, context = -1;

    void list(FieldList fields) {
      fields.add("timestep", timestep), fields.add("context", context);
    }
  };

  explicit DiscountingChain(const Settings& settings)
      : actions(settings.count("n_actions", 1)),
        length_(settings.count("episode_len", 1)),
        waits_(settings.list("reward_timestep")),
        rewards_(settings.list("rewards")) {}

  void start(State&, std::uint32_t) const {}
  void reset(State& it) const { it = {}; }

  Transition step(State& it, std::int32_t action) const {
    if (it.timestep == 0) it.context = action;
    it.timestep = std::min(it.timestep + 1, length_);
    const bool is_due = it.timestep == waits_.at(it.context);
    return {is_due ? rewards_.at(it.context) : 0, it.timestep == length_};
  }

  void observe(const State& it, float* values) const {
    values[0] = it.context, values[1] = static_cast<float>(double(it.timestep) / length_);
  }

  bool is_sound(const State& it) const {
    return is_within(it.timestep, length_ + 1) &&
           (it.timestep == 0 || is_within(it.context, actions));
  }

  const std::int32_t actions, rows = 1, columns = 2;

 private:
  const std::int32_t length_;
  const std::vector<double> waits_, rewards_;
};

struct Bandit {
  struct State {
    double total_regret = 0;

    void list(FieldList fields) { fields.add("total_regret", total_regret); }
  };

  explicit Bandit(const Settings& settings)
      : actions(settings.count("num_actions", 1)),
        rewards_(settings.list("rewards")),
        best_(settings.number("optimal_return")) {}

  void start(State&, std::uint32_t) const {}
  void reset(State&) const {}

  Transition step(State& it, std::int32_t arm) const {
    it.total_regret += best_ - rewards_.at(arm);
    return {rewards_[arm], true};
  }

  void observe(const State&, float* values) const { *values = 1; }
  bool is_sound(const State&) const { return true; }

  const std::int32_t actions, rows = 1, columns = 1;

 private:
  const std::vector<double> rewards_;
  const double best_;
};

}  // namespace envbatch::ENVBATCH_ISA::bsuite
