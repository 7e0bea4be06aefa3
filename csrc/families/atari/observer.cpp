#include "families/atari/observer.hpp"

#include <algorithm>
#include <cstring>

#include "transforms/scratch.hpp"

namespace envbatch::ENVBATCH_ISA::atari {
namespace {

FrameStack stack_of(const Options& options, const FrameMaker& frame_maker) {
  if (options.obs_type == ObsType::kRam) {
    return {{sizeof(Ram)}, 1, options.stack_depth, Layout::kFrames, options.normalization};
  }
  return {{frame_maker.size().height, frame_maker.size().width},
          frame_maker.colours(),
          options.stack_depth,
          options.layout,
          options.normalization};
}

LastPicture last_picture_of(const Options& options) {
  const LastPicture last = options.conventions.last_picture;
  // The libraries that keep old screens do so only to pool them.
  const bool keeps_nothing = last == LastPicture::kOldScreens && !options.pools;
  return options.obs_type == ObsType::kRam || keeps_nothing ? LastPicture::kScreen : last;
}

}  // namespace

Observer::Observer(const Options& options, const GameFacts& facts)
    : frame_maker_(options, facts),
      stack_(stack_of(options, frame_maker_)),
      shows_ram_(options.obs_type == ObsType::kRam),
      screens_a_step_(shows_ram_ ? 0 : 1 + options.pools),
      last_picture_(last_picture_of(options)),
      is_live_(last_picture_ == LastPicture::kScreen && screens_a_step_ < 2 &&
               stack_.frames() == 1),
      pads_with_zeros_(options.pads_with_zeros),
      starts_with_both_screens_(options.conventions.starts_with_both_screens) {}

// Sizes are those of the tallest screen, so that a snapshot fits a batch with any mix of games.
std::size_t Observer::kept_bytes() const {
  if (last_picture_ == LastPicture::kUnseen) return frame_maker_.colours() * kMostScreenBytes;
  return last_picture_ == LastPicture::kOldScreens ? 2 * kMostScreenBytes : 0;
}

void Observer::take(Game& game, std::uint32_t frames_left, ObservationMemory& memory,
                    StepScreens& screens) const {
  const std::uint8_t* screen = game.screen();
  const bool keeps = last_picture_ == LastPicture::kOldScreens;
  if (keeps || frames_left > 0) {
    std::uint8_t* const copy = keeps ? memory.kept + frames_left * kMostScreenBytes
                                     : scratch<StepScreens>(kMostScreenBytes);
    screen = static_cast<std::uint8_t*>(std::memcpy(copy, screen, frame_maker_.screen_bytes()));
  }
  (frames_left > 0 ? screens.earlier : screens.later) = screen;
}

void Observer::show_step(Game& game, StepScreens screens, ObservationMemory& memory) const {
  if (is_live_) return;
  const std::uint8_t* const first = screens.earlier ? screens.earlier : screens.later;
  switch (last_picture_) {
    case LastPicture::kScreen:
      if (!screens.later) return show_screen(game, memory);
      return frame_maker_.make_frame(first, screens.later, frame(memory));
    case LastPicture::kUnseen:
      if (screens.later) {
        frame_maker_.pool(first, screens.later, memory.kept);
      } else if (first) {
        frame_maker_.brighten(first, memory.kept);
      }
      return frame_maker_.resize(memory.kept, frame_maker_.colours(), frame(memory));
    case LastPicture::kOldScreens:
      return frame_maker_.make_frame(memory.kept + kMostScreenBytes, memory.kept, frame(memory));
    case LastPicture::kUnpooled:
      if (first)
        return frame_maker_.make_frame(first, screens.later ? screens.later : first, frame(memory));
      std::memmove(frame(memory), frame(memory, 1), stack_.frame_bytes());
  }
}

void Observer::show_screen(Game& game, ObservationMemory& memory) const {
  if (is_live_) return;
  if (shows_ram_) {
    std::copy(game.ram().begin(), game.ram().end(), frame(memory));
    return;
  }
  const std::uint8_t* const screen = game.screen();
  if (last_picture_ == LastPicture::kUnseen) return show_step(game, {nullptr, screen}, memory);
  frame_maker_.make_frame(screen, screen, frame(memory));
  if (last_picture_ == LastPicture::kOldScreens && starts_with_both_screens_) {
    std::memcpy(memory.kept, screen, frame_maker_.screen_bytes());
    std::memcpy(memory.kept + kMostScreenBytes, screen, frame_maker_.screen_bytes());
  }
}

void Observer::start_stack(ObservationMemory& memory) const {
  for (std::size_t age = 1; age < stack_.frames(); ++age) {
    if (pads_with_zeros_) {
      std::memset(frame(memory, age), 0, stack_.frame_bytes());
    } else {
      std::memcpy(frame(memory, age), frame(memory), stack_.frame_bytes());
    }
  }
}

void Observer::clear(ObservationMemory& memory) const {
  std::fill_n(memory.kept, kept_bytes(), 0);
  memory.newest = 0;
}

void Observer::observe(Game& game, const ObservationMemory& memory, void* row) const {
  if (!is_live_) return stack_.write(memory.stack, memory.newest, row);
  if (shows_ram_) return stack_.write(game.ram().data(), 0, row);
  std::uint8_t* const planes = scratch<Observer>(stack_.frame_bytes());
  const std::uint8_t* const screen = game.screen();
  frame_maker_.make_frame(screen, screen, planes);
  stack_.write(planes, 0, row);
}

std::uint8_t* Observer::frame(const ObservationMemory& memory, std::size_t age) const {
  const std::size_t frames = stack_.frames();
  return memory.stack + (memory.newest + frames - age) % frames * stack_.frame_bytes();
}

}  // namespace envbatch::ENVBATCH_ISA::atari
