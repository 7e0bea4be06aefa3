// Lets a row of the table name just the ways in which its game is not the usual one.
#pragma once

#include "families/atari/games/rules.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

constexpr ModeRun run(int first, int last, int step = 1) { return {first, last, step}; }

class Row {
  // Clang can evaluate this only if it is defined before its callers.
  template <class T> constexpr Row& set(T& member, T value) {
    member = value;
    return *this;
  }

 public:
  constexpr Row(std::string_view name, CartridgeType cartridge) : rules_{name, cartridge} {}
  constexpr operator Rules() const { return rules_; }

  constexpr Row& pal() { return set(rules_.display.pal, true).screen(34, kMaxScreenRows); }
  constexpr Row& screen(int first_line, int rows) {
    return set(rules_.display.first_line, first_line).set(rules_.display.rows, rows);
  }
  constexpr Row& no_hmove_bar() { return set(rules_.display.hmove_bar, false); }
  constexpr Row& controls(Controls value) { return set(rules_.controls, value); }
  constexpr Row& difficulty_at_power_on(std::uint8_t value) {
    return set(rules_.difficulty_at_power_on, value);
  }

  constexpr Row& actions(SmallSet value) { return set(rules_.minimal_actions, value); }
  constexpr Row& legal_actions(SmallSet value) { return set(rules_.legal_actions, value); }
  constexpr Row& difficulties(SmallSet value) { return set(rules_.difficulties, value); }
  constexpr Row& modes(ModeRun first, ModeRun second = {}) {
    return set(rules_.modes, {first, second});
  }

  constexpr Row& menu(Menu value) { return set(rules_.menu, value); }
  constexpr Row& before_menu(ScriptedInput value) { return set(rules_.before_menu, value); }
  // SELECT is tapped, for `frames` each time, until memory `shows` the mode.
  constexpr Row& select(std::uint16_t frames, Reading shows) {
    return menu(Menu::kSelect).set(rules_.select_frames, frames).set(rules_.shows_mode, shows);
  }
  constexpr Row& start(ScriptedInput first, ScriptedInput second = {}, ScriptedInput third = {}) {
    return set(rules_.start, {first, second, third});
  }

  constexpr Row& score(Reading value) { return set(rules_.score, value); }
  constexpr Row& lives(Reading value) { return set(rules_.lives, value); }
  constexpr Row& initial_lives(int value) { return set(rules_.initial_lives, value); }
  constexpr Row& final_lives(int value) { return set(rules_.final_lives, value); }
  constexpr Row& no_lives() { return initial_lives(0); }
  constexpr Row& ends(Reading value) { return set(rules_.ends, value); }
  constexpr Row& special_rule(SpecialRule value) { return set(rules_.special_rule, value); }

 private:
  Rules rules_;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
