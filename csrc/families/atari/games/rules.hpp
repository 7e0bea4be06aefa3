// How to start a game and how to read its score, lives and end from memory. The games themselves
// are the rows of rules_table.cpp.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "families/atari/games/action.hpp"
#include "families/atari/games/controls.hpp"
#include "sim/atari2600/cartridge.hpp"
#include "sim/atari2600/display.hpp"
#include "sim/atari2600/ram.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// What rules can see. Addresses are the program's own: RAM is $80 to $FF. Numbers of several bytes
// are given least significant byte first.
struct Memory {
  const Ram& ram;
  const Ram& superchip;
  int mode;

  int operator[](int address) const { return ram[address & 0x7F]; }
  int in_cartridge(int address) const { return superchip[address & 0x7F]; }
  int low(int address) const { return (*this)[address] & 0xF; }
  int high(int address) const { return (*this)[address] >> 4; }
  int signed_byte(int address) const { return static_cast<std::int8_t>((*this)[address]); }

  int bcd(int address) const { return from_bcd((*this)[address]); }
  template <class... Rest> int bcd(int address, Rest... rest) const {
    return bcd(address) + 100 * bcd(rest...);
  }

  // A number with a byte for each digit, `step` addresses apart, which `digit` decodes.
  int digits(int address, int count, int step, int (*digit)(int byte)) const {
    return count == 0
               ? 0
               : digit((*this)[address]) + 10 * digits(address + step, count - 1, step, digit);
  }
};

using Notes = std::array<std::int32_t, 5>;

// What the rules make of an episode so far.
struct GameStatus {
  std::int32_t score = 0;
  std::int32_t reward = 0;  // of the latest frame
  std::int32_t lives = 0;
  std::uint8_t ended = false;
  // Whatever else a game's special rule remembers. Snapshots hold these, so a note keeps its
  // meaning.
  Notes notes{};
};

using Reading = int (*)(const Memory&);
// Amends `now`, which the readings have just filled in, for a game that needs more than readings.
using SpecialRule = void (*)(const Memory&, const GameStatus& before, GameStatus& now);

// Something done to the console while a game is started.
struct ScriptedInput {
  enum Kind : std::uint8_t {
    kHold,        // `action`, exactly
    kPlay,        // `action` as an agent's: sticky, and counted
    kPressReset,  // the RESET switch
    kTapSelect,   // the SELECT switch, and then one counted frame without it
  };
  Kind kind = kHold;
  Action action = kNoop;
  std::uint16_t frames = 0;
};

constexpr ScriptedInput hold(Action action, std::uint16_t frames = 1) {
  return {ScriptedInput::kHold, action, frames};
}
constexpr ScriptedInput play(Action action, std::uint16_t frames = 1) {
  return {ScriptedInput::kPlay, action, frames};
}
constexpr ScriptedInput press_reset(std::uint16_t frames = 4) {
  return {ScriptedInput::kPressReset, kNoop, frames};
}
constexpr ScriptedInput tap_select(std::uint16_t frames) {
  return {ScriptedInput::kTapSelect, kNoop, frames};
}

// How a mode is chosen. Most games want SELECT tapped; three have menus of their own.
enum class Menu : std::uint8_t { kNone, kSelect, kAdventure, kDoubleDunk, kVideoCube };

// The numbers first, first + step, ... last, each followed by its next `variants` - 1.
struct ModeRun {
  int first = 0;
  int last = -1;
  int step = 1;
  int variants = 1;
};

// A set of numbers below 32: actions, or difficulties.
class SmallSet {
 public:
  constexpr SmallSet(std::initializer_list<int> members) {
    for (int member : members) bits_ |= 1u << member;
  }

  static constexpr SmallSet below(int end) { return from_bits((1u << end) - 1); }
  constexpr SmallSet with(SmallSet other) const { return from_bits(bits_ | other.bits_); }
  constexpr SmallSet without(SmallSet other) const { return from_bits(bits_ & ~other.bits_); }
  constexpr bool has(int member) const {
    return member >= 0 && member < 32 && (bits_ >> member & 1);
  }

  template <class T> std::vector<T> list() const {
    std::vector<T> members;
    for (int member = 0; member < 32; ++member) {
      if (has(member)) members.push_back(static_cast<T>(member));
    }
    return members;
  }

 private:
  static constexpr SmallSet from_bits(std::uint32_t bits) {
    SmallSet set{};
    set.bits_ = bits;
    return set;
  }

  std::uint32_t bits_ = 0;
};

inline constexpr SmallSet kAllActions = SmallSet::below(kActionCount);

struct Rules {
  std::string_view name;
  CartridgeType cartridge;
  Display display{};
  Controls controls{};
  std::uint8_t difficulty_at_power_on = 0;

  SmallSet minimal_actions = kAllActions;
  SmallSet legal_actions = kAllActions;
  SmallSet difficulties{0};
  std::array<ModeRun, 2> modes{{{0, 0}}};

  Menu menu = Menu::kNone;
  ScriptedInput before_menu{};
  std::uint16_t select_frames = 0;
  Reading shows_mode = nullptr;
  std::array<ScriptedInput, 3> start{};

  // The reward is the change in `score`. A reading that is left out keeps the value that it had.
  Reading score = nullptr;
  Reading lives = nullptr;
  Reading ends = nullptr;
  SpecialRule special_rule = nullptr;
  std::int32_t initial_lives = 1;
  std::int32_t final_lives = 0;

  GameStatus initial_status() const { return {0, 0, initial_lives}; }
  // Brings `status` up to date after a frame. It may hold any values.
  void update(const Memory& memory, GameStatus& status) const;
};

// All the games, by name.
std::vector<const Rules*> all_rules();

}  // namespace envbatch::ENVBATCH_ISA::atari
