// One game, driven a call at a time as ALE's interface is, and the layer for ale-py's env over it.
// This header is the same for every instruction set.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "single/layer.hpp"

namespace envbatch {

struct EmulatorOptions {
  std::string game, rom;
  std::optional<int> mode, difficulty;
  double repeat_action_probability;
  std::int64_t max_episode_frames;
};

// The arguments of ale-py's env.
struct AtariEnvOptions {
  enum Observation { kRgb, kGrayscale, kRam } observation;
  std::uint32_t least_skip, skip_end;
  std::vector<int> actions;
  // Of continuous actions, and none for discrete ones.
  std::optional<float> threshold;
};

class Emulator : public single::Game {
 public:
  static constexpr std::size_t kRamBytes = 128, kActions = 18;

  // In the same state. The two share the decoded ROM.
  virtual std::shared_ptr<Emulator> copy() const = 0;

  virtual void load(std::uint32_t seed, bool and_reset) = 0;
  virtual void reset() = 0;
  // These throw std::invalid_argument for one that the game does not have.
  virtual void set_mode(int mode) = 0;
  virtual void set_difficulty(int difficulty) = 0;
  virtual std::int32_t act(std::size_t action, float strength) = 0;

  virtual int mode() const = 0;
  virtual int difficulty() const = 0;
  virtual bool terminated() const = 0;
  virtual bool truncated() const = 0;
  virtual std::int64_t frame_number() const = 0;
  virtual std::int64_t episode_frame_number() const = 0;
  virtual std::uint8_t* ram() = 0;
  // Palette indices. Valid until the game changes.
  virtual const std::uint8_t* screen() = 0;

  // The bytes of the fields whose names are not among `left_out`, one after another.
  virtual std::string save(const std::vector<std::string>& left_out) = 0;
  // Throws std::invalid_argument, and changes nothing, if the state is unsafe.
  virtual void restore(const std::string& state, const std::vector<std::string>& left_out) = 0;

  virtual std::shared_ptr<single::Layer> layer(std::shared_ptr<single::Chain> chain,
                                               const AtariEnvOptions& options) = 0;
};

namespace generic {
std::shared_ptr<Emulator> make_emulator(const EmulatorOptions& options);
}
namespace avx2 {
std::shared_ptr<Emulator> make_emulator(const EmulatorOptions& options);
}
namespace avx512 {
std::shared_ptr<Emulator> make_emulator(const EmulatorOptions& options);
}

}  // namespace envbatch
