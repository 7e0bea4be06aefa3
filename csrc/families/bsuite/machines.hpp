// bsuite's own versions of two classic problems. They always use the C library's maths.
#pragma once

#include "core/libm.hpp"
#include "families/bsuite/game.hpp"

namespace envbatch::ENVBATCH_ISA::bsuite {

// A pole on a cart (Barto, Sutton and Anderson, 1983), which may also be left to roll.
struct Cartpole {
  enum Part { kPlace, kSpeed, kAngle, kSpin, kTime, kParts };

  struct State {
    std::array<double, kParts> state{};
    double raw_return = 0, episode_return = 0, best_episode = 0;
    RandomState random;

    void list(FieldList fields) {
      fields.add("state", state), fields.add("raw_return", raw_return);
      fields.add("episode_return", episode_return), fields.add("best_episode", best_episode);
      random.list(fields, "rng");
    }
  };

  explicit Cartpole(const Settings& settings)
      : pole_mass_(settings.number("mass_pole")),
        mass_(settings.number("mass_cart") + pole_mass_),
        length_(settings.number("length")),
        push_(settings.number("force_mag")),
        gravity_(settings.number("gravity")),
        tick_(settings.number("timescale")),
        duration_(settings.number("max_time")),
        track_(settings.number("x_threshold")),
        least_height_(settings.number("height_threshold")),
        scatter_(settings.number("init_range")) {}

  void start(State& it, std::uint32_t seed) const { it.random.seed(seed); }

  void reset(State& it) const {
    for (int part = 0; part < kTime; ++part)
      it.state[part] = it.random.uniform(-scatter_, scatter_);
    it.state[kTime] = it.episode_return = 0;
  }

  Transition step(State& it, std::int32_t action) const {
    constexpr double kTurn = 6.283185307179586;
    auto& [place, speed, angle, spin, time] = it.state;
    const double sine = libm::sine(angle), cosine = libm::cosine(angle);
    const double lever = pole_mass_ * length_;
    const double shove = ((action - 1) * push_ + lever * libm::square(spin) * sine) / mass_;
    const double tipping = (gravity_ * sine - cosine * shove) /
                           (length_ * (4.0 / 3 - pole_mass_ * libm::square(cosine) / mass_));
    place += tick_ * speed;
    speed += tick_ * (shove - lever * tipping * cosine / mass_);
    angle = libm::modulo(angle + tick_ * spin, kTurn);
    spin += tick_ * tipping;
    time += tick_;

    const bool stands = libm::cosine(angle) > least_height_ && std::abs(place) < track_;
    const bool is_over = !stands || time > duration_;
    it.raw_return += stands, it.episode_return += stands;
    if (is_over) it.best_episode = std::max(it.best_episode, it.episode_return);
    return {static_cast<double>(stands), is_over};
  }

  void observe(const State& it, float* values) const {
    const auto& [place, speed, angle, spin, time] = it.state;
    for (const double value : {place / track_, speed / track_, libm::sine(angle),
                               libm::cosine(angle), spin, time / duration_}) {
      *values++ = static_cast<float>(value);
    }
  }

  bool is_sound(const State&) const { return true; }

  const std::int32_t actions = 3, rows = 1, columns = 6;

 private:
  const double pole_mass_, mass_, length_, push_, gravity_;
  const double tick_, duration_, track_, least_height_, scatter_;
};

// A car in a valley, too weak to climb out without swinging (Moore, 1990).
struct MountainCar {
  struct State {
    double position = 0, velocity = 0, raw_return = 0;
    std::int32_t timestep = 0;
    RandomState random;

    void list(FieldList fields) {
      fields.add("position", position), fields.add("velocity", velocity);
      fields.add("raw_return", raw_return), fields.add("timestep", timestep);
      random.list(fields, "rng");
    }
  };

  explicit MountainCar(const Settings& settings)
      : wall_(settings.number("min_pos")),
        end_(settings.number("max_pos")),
        goal_(settings.number("goal_pos")),
        top_speed_(settings.number("max_speed")),
        push_(settings.number("force")),
        gravity_(settings.number("gravity")),
        most_steps_(settings.count("max_steps", 1)) {}

  void start(State& it, std::uint32_t seed) const { it.random.seed(seed); }

  void reset(State& it) const {
    it.position = it.random.uniform(-0.6, -0.4);
    it.velocity = it.timestep = 0;
  }

  Transition step(State& it, std::int32_t action) const {
    const auto clip = [](double value, double low, double high) {
      return std::min(std::max(value, low), high);
    };
    const double gain = (action - 1) * push_ - libm::cosine(3 * it.position) * gravity_;
    it.velocity = clip(it.velocity + gain, -top_speed_, top_speed_);
    it.position = clip(it.position + it.velocity, wall_, end_);
    if (it.position == wall_) it.velocity = clip(it.velocity, 0, top_speed_);
    it.timestep = std::min(it.timestep + 1, most_steps_);
    it.raw_return -= 1;
    return {-1, it.position >= goal_ || it.timestep == most_steps_};
  }

  void observe(const State& it, float* values) const {
    for (const double value : {it.position, it.velocity, double(it.timestep) / most_steps_}) {
      *values++ = static_cast<float>(value);
    }
  }

  bool is_sound(const State& it) const { return is_within(it.timestep, most_steps_ + 1); }

  const std::int32_t actions = 3, rows = 1, columns = 3;

 private:
  const double wall_, end_, goal_, top_speed_, push_, gravity_;
  const std::int32_t most_steps_;
};

}  // namespace envbatch::ENVBATCH_ISA::bsuite
