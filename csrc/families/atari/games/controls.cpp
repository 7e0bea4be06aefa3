#include "families/atari/games/controls.hpp"

#include <algorithm>
#include <cmath>

namespace envbatch::ENVBATCH_ISA::atari {
namespace {

// A joystick's contacts. The directions are in the order of SWCHA's nibbles.
constexpr std::uint8_t U = 1, D = 2, L = 4, R = 8, F = 16;
constexpr std::array<std::uint8_t, kActionCount> kContacts = {
    0,     F,     U,     R,     L,     D,         U | R,     U | L,     D | R,
    D | L, U | F, R | F, L | F, D | F, U | R | F, U | L | F, D | R | F, D | L | F};

}  // namespace

std::int32_t paddle_turn(float strength) {
  constexpr double kPastEitherEnd = 100;
  // ALE multiplies in double precision: 0.315f turns by 7244, not 7245. fmin also replaces a NaN.
  const double scale = std::fmin(std::fabs(double{strength}), kPastEitherEnd);
  return static_cast<std::int32_t>(kPaddleTurn * scale);
}

std::int32_t Controls::turned(std::int32_t paddle, Action action, std::int32_t turn) const {
  std::int64_t resistance = paddle;
  if (kContacts[action] & L) resistance += turn;
  if (kContacts[action] & R) resistance -= turn;
  return static_cast<std::int32_t>(
      std::clamp<std::int64_t>(resistance, kMinResistance, max_resistance));
}

Inputs Controls::inputs(Action action, std::int32_t paddle) const {
  const int contacts = kContacts[action];
  Inputs inputs;
  if (ports[0] == Controller::kPaddles) {
    inputs.resistances[held] = paddle;
    inputs.resistances[1 - held] = paddle_centre();
    if (contacts & F) inputs.swcha ^= 0x80 >> held;
  } else {
    inputs.swcha ^= (contacts & ~F) << (held == 0 ? 4 : 0);
    inputs.fire[held] = contacts & F;
  }
  return inputs;
}

}  // namespace envbatch::ENVBATCH_ISA::atari
