#include "families/atari/games/mode_selector.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace envbatch::ENVBATCH_ISA::atari {

// In most games ALE has no limit, and hangs.
template <class Done, class Attempt> void ModeSelector::repeat_until(Done done, Attempt attempt) {
  constexpr int kMaxAttempts = 2000;
  for (int attempts = 0; !done(); ++attempts) {
    if (attempts == kMaxAttempts) {
      throw std::runtime_error("the menu of " + std::string(game_.rules().name) +
                               " never reached mode " + std::to_string(memory_.mode) +
                               ". Check the ROM. Some menus also need max_num_frames_per_episode "
                               "to last through them, and repeat_action_probability below 1.");
    }
    attempt();
  }
}

void ModeSelector::select_mode() {
  const Rules& rules = game_.rules();
  game_.perform(rules.before_menu);
  switch (rules.menu) {
    case Menu::kNone: return;
    case Menu::kAdventure: return select_in_adventure();
    case Menu::kDoubleDunk: return select_in_double_dunk();
    case Menu::kVideoCube: return select_in_video_cube();
    case Menu::kSelect:
      repeat_until([&] { return rules.shows_mode(memory_); },
                   [&] { game_.perform(tap_select(rules.select_frames)); });
      game_.perform(press_reset());
  }
}

// The last mode scatters its objects according to the time, so the taps are of random length.
void ModeSelector::select_in_adventure() {
  repeat_until([&] { return (memory_[0xDD] >> 1 & 3) == memory_.mode; },
               [&] {
                 game_.seed_mattered_ = true;
                 game_.perform(tap_select(2 + game_.sticky_random_.next() % 256));
                 game_.perform(play(kNoop));
               });
  game_.perform(press_reset());
}

// The menu is a column of settings. From the third line on, each is one bit of the mode.
void ModeSelector::select_in_double_dunk() {
  constexpr int kCursor = 0xB0, kSettings = 0x80, kFirstLine = 2;
  constexpr int kSettingOfBit[] = {0x08, 0x10, 0x04, 0x20};
  const auto flick = [&](Action action) {
    for (const Action each : {action, kNoop}) game_.perform(play(each));
  };

  game_.perform(tap_select(1));
  for (int bit = 1 - kFirstLine; bit < 4; ++bit) {
    repeat_until([&, from = memory_[kCursor]] { return memory_[kCursor] != from; },
                 [&] { flick(kDown); });
    if (bit < 0) continue;
    const bool wanted = memory_.mode >> bit & 1;
    repeat_until([&] { return ((memory_[kSettings] & kSettingOfBit[bit]) != 0) == wanted; },
                 [&] { flick(wanted ? kRight : kLeft); });
  }
  game_.perform(press_reset());
  flick(kUpFire);
}

// A mode is 100 times the cube, plus the variant.
void ModeSelector::select_in_video_cube() {
  constexpr int kVariantCodes[] = {0, 2, 8};
  const int variant_code = kVariantCodes[memory_.mode % 100];
  const int cube = std::max(memory_.mode / 100, 1);
  repeat_until([&] { return (memory_[0xFB] & 0x1F) == variant_code; },
               [&] { game_.perform(tap_select(2)); });
  game_.perform(press_reset());
  repeat_until([&] { return memory_.bcd(0x9F) == cube; }, [&] { game_.perform(play(kRight)); });
}

}  // namespace envbatch::ENVBATCH_ISA::atari
