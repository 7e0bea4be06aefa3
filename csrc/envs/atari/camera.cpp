#include "envs/atari/camera.hpp"

#include <algorithm>
#include <cstring>

#include "transforms/scratch.hpp"

namespace envbatch::ENVBATCH_ISA::atari {
namespace {

FrameStack stack_of(const Options& options, const Darkroom& darkroom) {
  if (options.obs_type == ObsType::kRam) {
    return {{sizeof(Ram)}, 1, options.stack_depth, Layout::kFrames, options.normalization};
  }
  return {{darkroom.size().height, darkroom.size().width},
          darkroom.colours(),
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

Camera::Camera(const Options& options, const GameFacts& facts)
    : darkroom_(options, facts),
      stack_(stack_of(options, darkroom_)),
      shows_ram_(options.obs_type == ObsType::kRam),
      screens_a_step_(shows_ram_ ? 0 : 1 + options.pools),
      last_picture_(last_picture_of(options)),
      is_live_(last_picture_ == LastPicture::kScreen && screens_a_step_ < 2 &&
               stack_.frames() == 1),
      pads_with_zeros_(options.pads_with_zeros),
      starts_with_both_screens_(options.conventions.starts_with_both_screens) {}

// Sizes are those of the tallest screen, so that a snapshot fits a batch with any mix of games.
std::size_t Camera::kept_bytes() const {
  if (last_picture_ == LastPicture::kUnseen) return darkroom_.colours() * kMostScreenBytes;
  return last_picture_ == LastPicture::kOldScreens ? 2 * kMostScreenBytes : 0;
}

void Camera::take(Game& game, std::uint32_t frames_left, Film& film, Shots& shots) const {
  const std::uint8_t* screen = game.screen();
  const bool keeps = last_picture_ == LastPicture::kOldScreens;
  if (keeps || frames_left > 0) {
    std::uint8_t* const copy =
        keeps ? film.kept + frames_left * kMostScreenBytes : scratch<Shots>(kMostScreenBytes);
    screen = static_cast<std::uint8_t*>(std::memcpy(copy, screen, darkroom_.screen_bytes()));
  }
  (frames_left > 0 ? shots.earlier : shots.later) = screen;
}

void Camera::show_step(Game& game, Shots shots, Film& film) const {
  if (is_live_) return;
  const std::uint8_t* const first = shots.earlier ? shots.earlier : shots.later;
  switch (last_picture_) {
    case LastPicture::kScreen:
      if (!shots.later) return show_screen(game, film);
      return darkroom_.develop(first, shots.later, frame(film));
    case LastPicture::kUnseen:
      if (shots.later) {
        darkroom_.pool(first, shots.later, film.kept);
      } else if (first) {
        darkroom_.brighten(first, film.kept);
      }
      return darkroom_.resize(film.kept, darkroom_.colours(), frame(film));
    case LastPicture::kOldScreens:
      return darkroom_.develop(film.kept + kMostScreenBytes, film.kept, frame(film));
    case LastPicture::kUnpooled:
      if (first) return darkroom_.develop(first, shots.later ? shots.later : first, frame(film));
      std::memmove(frame(film), frame(film, 1), stack_.frame_bytes());
  }
}

void Camera::show_screen(Game& game, Film& film) const {
  if (is_live_) return;
  if (shows_ram_) {
    std::copy(game.ram().begin(), game.ram().end(), frame(film));
    return;
  }
  const std::uint8_t* const screen = game.screen();
  if (last_picture_ == LastPicture::kUnseen) return show_step(game, {nullptr, screen}, film);
  darkroom_.develop(screen, screen, frame(film));
  if (last_picture_ == LastPicture::kOldScreens && starts_with_both_screens_) {
    std::memcpy(film.kept, screen, darkroom_.screen_bytes());
    std::memcpy(film.kept + kMostScreenBytes, screen, darkroom_.screen_bytes());
  }
}

void Camera::start_stack(Film& film) const {
  for (std::size_t age = 1; age < stack_.frames(); ++age) {
    if (pads_with_zeros_) {
      std::memset(frame(film, age), 0, stack_.frame_bytes());
    } else {
      std::memcpy(frame(film, age), frame(film), stack_.frame_bytes());
    }
  }
}

void Camera::clear(Film& film) const {
  std::fill_n(film.kept, kept_bytes(), 0);
  film.newest = 0;
}

void Camera::observe(Game& game, const Film& film, void* row) const {
  if (!is_live_) return stack_.write(film.stack, film.newest, row);
  if (shows_ram_) return stack_.write(game.ram().data(), 0, row);
  std::uint8_t* const planes = scratch<Camera>(stack_.frame_bytes());
  const std::uint8_t* const screen = game.screen();
  darkroom_.develop(screen, screen, planes);
  stack_.write(planes, 0, row);
}

std::uint8_t* Camera::frame(const Film& film, std::size_t age) const {
  const std::size_t frames = stack_.frames();
  return film.stack + (film.newest + frames - age) % frames * stack_.frame_bytes();
}

}  // namespace envbatch::ENVBATCH_ISA::atari
