// Wrappers for Atari games, which take steps of their own.
#include <algorithm>
#include <cstring>

#include "single/wrappers.hpp"

namespace envbatch::single {
namespace {

constexpr Action kNoop{0}, kFire{1}, kSecond{2};

class GameWrapper : public Repeater {
 protected:
  // It takes the first `actions` actions itself.
  GameWrapper(const Parts& parts, std::int32_t actions) : Repeater(parts) {
    require_that(inner().game(), "the env below it is not an Atari game");
    require_that(chain_->actions.choices >= actions, "the game lacks the actions that it takes");
  }

  std::int32_t lives() { return game()->lives(); }

  // The game starts again if it ends on the way.
  void wait(std::uint32_t steps) {
    for (; steps > 0; --steps) {
      if (inner().step(kNoop, steps == 1).is_last()) inner().reset();
    }
  }

  std::uint32_t from_one_to(double most) {
    return chain_->generator.draws().between(1, static_cast<std::uint32_t>(most) + 1);
  }
};

class StickyActions final : public GameWrapper {
 public:
  explicit StickyActions(const Parts& parts)
      : GameWrapper(parts, 1), its_(parts.numbers<Numbers>()) {}

  bool can_step(const Action& action) const override {
    return its_.action >= 0 && Layer::can_step(action) && Layer::can_step(kept());
  }

  Outcome step(const Action& action, bool is_seen) override {
    if (chain_->generator.draws().random() >= its_.probability) its_.action = action.choice;
    return inner().step(kept(), is_seen);
  }

  void reset() override {
    its_.action = 0;
    inner().reset();
  }

 private:
  Action kept() const { return {static_cast<std::int64_t>(its_.action)}; }

  struct Numbers {
    double probability, action;  // NaN before the first reset
  };
  Numbers& its_;
};

class NoopReset final : public GameWrapper {
 public:
  explicit NoopReset(const Parts& parts) : GameWrapper(parts, 1), its_(parts.numbers<Numbers>()) {}

  void reset() override {
    inner().reset();
    wait(its_.fixed > 0 ? static_cast<std::uint32_t>(its_.fixed) : from_one_to(its_.most));
  }

 private:
  struct Numbers {
    double most, fixed;
  };
  const Numbers& its_;
};

class FireReset final : public GameWrapper {
 public:
  explicit FireReset(const Parts& parts) : GameWrapper(parts, 3) {}

  Outcome step(const Action& action, bool is_seen) override {
    shown_.clear();
    return inner().step(action, is_seen);
  }

  void reset() override {
    shown_.clear();
    inner().reset();
    if (inner().step(kFire, false).is_last()) inner().reset();
    if (inner().step(kSecond, true).is_last()) {
      // The wrapper returns what this step showed, although it resets again.
      shown_.resize(form_.bytes());
      inner().observe(shown_.data());
      inner().reset();
    }
    chain_->info.begin(Info::kNothing);
  }

  void observe(void* out) override {
    if (shown_.empty()) return inner().observe(out);
    std::memcpy(out, shown_.data(), shown_.size());
  }

 private:
  std::vector<std::byte> shown_;
};

class EpisodicLife final : public GameWrapper {
 public:
  explicit EpisodicLife(const Parts& parts)
      : GameWrapper(parts, 1), its_(parts.numbers<Numbers>()) {}

  bool can_reset() const override {
    return its_.game_is_over ? Layer::can_reset() : Layer::can_step(kNoop);
  }

  Outcome step(const Action& action, bool is_seen) override {
    Outcome outcome = inner().step(action, is_seen);
    its_.game_is_over = outcome.is_last();
    outcome.terminated |= lives() > 0 && lives() < its_.lives;
    its_.lives = lives();
    return outcome;
  }

  void reset() override {
    its_.game_is_over ? inner().reset() : wait(1);
    its_.lives = lives();
  }

 private:
  struct Numbers {
    double lives, game_is_over;
  };
  Numbers& its_;
};

// Gymnasium's AtariPreprocessing. Its arrays are the later screen, which pooling overwrites, the
// earlier one, and one with the dtype and shape of its observations.
class Preprocessing final : public GameWrapper {
 public:
  explicit Preprocessing(const Parts& parts)
      : GameWrapper(parts, parts.numbers<Numbers>().most_noops > 0),
        its_(parts.numbers<Numbers>()),
        is_grey_(its_.is_grey),
        screen_bytes_(game()->pixels() * (is_grey_ ? 1 : 3)),
        later_(parts.array<std::uint8_t>(1, screen_bytes_)),
        earlier_(parts.array<std::uint8_t>(2, screen_bytes_)) {
    form_ = parts.arrays.at(3).form;
    const std::vector<std::size_t>& screen = parts.arrays[1].form.shape;
    const ImageSizes sizes{screen.at(0), screen.at(1), is_grey_ ? 1U : 3U, form_.shape.at(0),
                           form_.shape.at(1)};
    require_that(sizes.height * sizes.width * sizes.channels == screen_bytes_ &&
                     sizes.new_height * sizes.new_width * sizes.channels == form_.count() &&
                     (form_.holds<float>() || form_.holds<std::uint8_t>()),
                 "its buffers do not fit the game's screen");
    resizer_ = parts.kernels.make_resizer(sizes);
  }

  Outcome step(const Action& action, bool) override {
    Outcome outcome;
    Reward total;
    for (auto left = static_cast<std::int64_t>(its_.skip) - 1; left >= 0; --left) {
      outcome = inner().step(action, left < 2);
      total.value += outcome.reward.value;
      if (outcome.reward.is_numpys()) total.kind = Reward::kNumpyFloat;
      if (its_.ends_with_life) {
        outcome.terminated |= lives() < its_.lives;
        its_.lives = lives();
      }
      its_.game_over = outcome.terminated;
      if (outcome.is_last()) break;
      if (left < 2) game()->draw(is_grey_, left ? earlier_ : later_);
    }
    if (its_.skip > 1) {
      std::transform(later_, later_ + screen_bytes_, earlier_, later_,
                     [](std::uint8_t one, std::uint8_t other) { return std::max(one, other); });
    }
    outcome.reward = total;
    return outcome;
  }

  void reset() override {
    inner().reset();
    if (its_.most_noops > 0) wait(from_one_to(its_.most_noops));
    its_.lives = lives();
    game()->draw(is_grey_, later_);
    std::memset(earlier_, 0, screen_bytes_);
  }

  void observe(void* out) override {
    if (!form_.holds<float>()) return resizer_->resize(later_, 1, static_cast<std::uint8_t*>(out));
    const Scratch small(form_.count());
    resizer_->resize(later_, 1, small.as());
    std::transform(small.as(), small.as() + form_.count(), static_cast<float*>(out),
                   [](std::uint8_t value) { return value / 255.0f; });
  }

  double nanoseconds() const override { return its_.skip * Layer::nanoseconds(); }

 private:
  struct Numbers {
    double most_noops, skip, ends_with_life, is_grey, lives, game_over;
  };
  Numbers& its_;
  const bool is_grey_;
  const std::size_t screen_bytes_;
  std::uint8_t *const later_, *const earlier_;
  std::unique_ptr<ImageResizer> resizer_;
};

}  // namespace

std::shared_ptr<Layer> make_game_wrapper(const std::string& kind, const Parts& parts) {
  if (kind == "sticky_actions") return std::make_shared<StickyActions>(parts);
  if (kind == "noop_reset") return std::make_shared<NoopReset>(parts);
  if (kind == "fire_reset") return std::make_shared<FireReset>(parts);
  if (kind == "episodic_life") return std::make_shared<EpisodicLife>(parts);
  if (kind == "preprocessing") return std::make_shared<Preprocessing>(parts);
  return nullptr;
}

}  // namespace envbatch::single
