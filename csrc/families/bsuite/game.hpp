// What bsuite's envs share (Osband et al., 2020). Each is a game with these members:
//   State                        with `list` to name its fields
//   actions, rows, columns       its spaces
//   start(state, seed)           what the package's constructor does
//   reset(state), step(state, action) -> Transition, observe(state, values), is_sound(state)
#pragma once

#include <array>

#include "core/object_envs.hpp"
#include "core/random_state.hpp"

namespace envbatch::ENVBATCH_ISA::bsuite {

// The numbers of the package's own env, by the names of its attributes.
class Settings {
 public:
  explicit Settings(const Setup& setup) : setup_(setup) {}

  const std::vector<double>& list(const char* name) const { return setup_.tables.at(name); }
  double number(const char* name) const { return list(name).at(0); }
  std::int32_t count(const char* name, std::int32_t least, std::int32_t most = 1 << 30) const {
    const double value = number(name);
    if (value >= least && value <= most && value == static_cast<std::int32_t>(value)) {
      return static_cast<std::int32_t>(value);
    }
    throw std::invalid_argument(std::string("its ") + name + " is not a whole number from " +
                                std::to_string(least) + " to " + std::to_string(most));
  }

 private:
  const Setup& setup_;
};

inline constexpr std::int32_t kMostSide = 1024, kMostBits = 128;
using Bits = std::array<std::uint8_t, kMostBits>;

// `binomial(1, 0.5)`
inline bool toss(RandomState& random) { return random.random() > 0.5; }

inline bool is_within(std::int32_t value, std::int32_t end) { return value >= 0 && value < end; }

}  // namespace envbatch::ENVBATCH_ISA::bsuite
