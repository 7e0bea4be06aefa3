#include "families/atari/options.hpp"

#include <limits>
#include <stdexcept>
#include <string>

namespace envbatch::ENVBATCH_ISA::atari {
namespace {

class Reader {
 public:
  Reader(const Setup& setup, std::size_t game) : setup_(setup), game_(game) {}

  double real(const char* name) const { return setup_.tables.at(name).at(game_); }

  std::int64_t whole(const char* name, double lowest, double highest) const {
    const double value = real(name);
    if (value >= lowest && value <= highest) return static_cast<std::int64_t>(value);
    throw std::invalid_argument(std::string(name) + " is out of range");
  }

  bool flag(const char* name) const { return whole(name, 0, 1); }

  template <class Enum> Enum choice(const char* name, Enum last) const {
    return static_cast<Enum>(whole(name, 0, static_cast<int>(last)));
  }

  std::optional<int> unless_negative(const char* name) const {
    const int value = whole(name, -1, std::numeric_limits<int>::max());
    return value < 0 ? std::nullopt : std::optional(value);
  }

  const std::string& blob(const std::string& name) const {
    return setup_.blobs.at(name + std::to_string(game_));
  }

 private:
  const Setup& setup_;
  std::size_t game_;
};

}  // namespace

Options::Options(const Setup& setup, std::size_t index) {
  constexpr double kMost = 10'000;
  const Reader read(setup, index);
  identity = read.whole("identity", 0, std::numeric_limits<std::uint32_t>::max());
  conventions = conventions_of(read.choice("library", Library::kEnvPool));

  continuous = read.flag("continuous");
  full_action_space = read.flag("full_action_space") || continuous;
  continuous_threshold = static_cast<float>(read.real("continuous_action_threshold"));

  least_skip = read.whole("least_skip", 1, kMost);
  skip_choices = read.whole("skip_choices", 1, kMost);
  max_frames = read.whole("max_num_frames_per_episode", 0, 0x1p62);
  noop_max = read.whole("noop_max", 0, kMost);
  fire_reset = read.flag("use_fire_reset");
  episodic_life = read.flag("episodic_life");
  life_loss_info = read.flag("life_loss_info");
  clips_rewards = read.flag("reward_clipping");

  obs_type = read.choice("obs_type", ObsType::kRam);
  pools = read.flag("maxpool") && least_skip + skip_choices > 2;
  height = read.whole("img_height", 0, kMost);
  width = read.whole("img_width", 0, kMost);
  interpolation = read.choice("interpolation", Interpolation::kBilinear);
  stack_depth = read.whole("stack_num", 0, kMost);
  pads_with_zeros = read.flag("stack_padding");
  layout = read.choice("layout", Layout::kChannelsLast);
  normalization = read.choice("normalization", Normalization::kCentred);

  score_info = read.flag("score_info");
  ram_info = read.flag("ram_info");

  game.name = read.blob("game");
  game.rom.assign(read.blob("rom").begin(), read.blob("rom").end());
  game.mode = read.unless_negative("mode");
  game.difficulty = read.unless_negative("difficulty");
  game.repeat_action_probability = read.real("repeat_action_probability");
  game.max_episode_frames = conventions.cap == Cap::kWholeGame ? max_frames : 0;
}

}  // namespace envbatch::ENVBATCH_ISA::atari
