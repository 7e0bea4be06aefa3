// Wrappers that count steps and keep records of episodes.
#include <chrono>
#include <utility>

#include "single/wrappers.hpp"

namespace envbatch::single {
namespace {

// A wrapper that only checks the calls. Python runs those that it would have something to say of.
class Checker final : public Layer {
 public:
  explicit Checker(const Parts& parts) : Layer(parts.inner), is_(parts.numbers<Numbers>()) {}

  bool can_step(const Action& action) const override {
    return is_.content_with_steps && Layer::can_step(action);
  }
  bool can_reset() const override { return is_.content_with_resets && Layer::can_reset(); }

 private:
  struct Numbers {
    double content_with_steps, content_with_resets;
  };
  const Numbers& is_;
};

class TimeLimit final : public Layer {
 public:
  explicit TimeLimit(const Parts& parts) : Layer(parts.inner), steps_(parts.numbers<Numbers>()) {}

  bool can_step(const Action& action) const override {
    return steps_.elapsed >= 0 && Layer::can_step(action);
  }

  Outcome step(const Action& action, bool is_seen) override {
    Outcome outcome = inner().step(action, is_seen);
    outcome.truncated |= ++steps_.elapsed >= steps_.most;
    return outcome;
  }

  void reset() override {
    steps_.elapsed = 0;
    inner().reset();
  }

 private:
  struct Numbers {
    double most, elapsed;  // NaN before the first reset
  };
  Numbers& steps_;
};

class RepeatAction final : public Repeater {
 public:
  explicit RepeatAction(const Parts& parts) : Repeater(parts), its_(parts.numbers<Numbers>()) {}

  Outcome step(const Action& action, bool is_seen) override {
    Outcome outcome;
    double total = 0;
    for (double left = its_.repeats; left > 0 && !outcome.is_last(); --left) {
      // Any step may end the episode, and then it is the one that is seen.
      outcome = inner().step(action, is_seen);
      total += outcome.reward.value;
    }
    outcome.reward = {total};
    return outcome;
  }

  double nanoseconds() const override { return its_.repeats * Layer::nanoseconds(); }

 private:
  struct Numbers {
    double repeats;
  };
  const Numbers& its_;
};

class Statistics final : public Layer {
 public:
  explicit Statistics(const Parts& parts) : Layer(parts.inner), its_(parts.numbers<Numbers>()) {}

  Outcome step(const Action& action, bool is_seen) override {
    const Outcome outcome = inner().step(action, is_seen);
    const Reward total =
        Reward{its_.total, static_cast<Reward::Kind>(its_.total_kind)} + outcome.reward;
    its_.total = total.value, its_.total_kind = total.kind;
    ++its_.length;
    if (!outcome.is_last()) return outcome;

    const double end = now() + its_.clock_offset;
    const Info when{chain_->info.source, {}, chain_->info.serial};
    chain_->episodes.push_back({this, total, its_.length, end - its_.start, {}, false, when});
    ++its_.count;
    its_.start = end;
    return outcome;
  }

  void reset() override {
    inner().reset();
    its_.start = now() + its_.clock_offset;
    its_.total = its_.length = 0, its_.total_kind = Reward::kFloat;
  }

 private:
  struct Numbers {
    double count, start, length, total, total_kind, clock_offset;
  };
  Numbers& its_;
};

class Monitor final : public RewardKeeper {
 public:
  explicit Monitor(const Parts& parts)
      : RewardKeeper(parts.inner), its_(parts.numbers<Numbers>()) {}

  bool can_step(const Action& action) const override {
    return !its_.needs_reset && Layer::can_step(action);
  }
  bool can_reset() const override {
    return (its_.allows_early_resets || its_.needs_reset) && Layer::can_reset();
  }

  Outcome step(const Action& action, bool is_seen) override {
    const Outcome outcome = inner().step(action, is_seen);
    rewards_.push_back(outcome.reward.value);
    ++its_.total_steps;
    if (outcome.is_last()) {
      its_.needs_reset = true;
      chain_->episodes.push_back(take_rewards());
    }
    return outcome;
  }

  void reset() override {
    rewards_.clear();
    was_reset_ = true;
    its_.needs_reset = false;
    inner().reset();
  }

  Episode take_rewards() override {
    return {this,        {}, 0, 0, std::exchange(rewards_, {}), std::exchange(was_reset_, false),
            chain_->info};
  }

 private:
  struct Numbers {
    double allows_early_resets, needs_reset, total_steps;
  };
  Numbers& its_;
  std::vector<double> rewards_;
  bool was_reset_ = false;
};

}  // namespace

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::shared_ptr<Layer> make_episode_wrapper(const std::string& kind, const Parts& parts) {
  if (kind == "checker") return std::make_shared<Checker>(parts);
  if (kind == "time_limit") return std::make_shared<TimeLimit>(parts);
  if (kind == "repeat_action") return std::make_shared<RepeatAction>(parts);
  if (kind == "statistics") return std::make_shared<Statistics>(parts);
  if (kind == "monitor") return std::make_shared<Monitor>(parts);
  return nullptr;
}

}  // namespace envbatch::single
