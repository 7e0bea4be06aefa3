// ALE's continuous actions: the stick's tilt and direction, and the pressure on the button.
#pragma once

#include "core/libm.hpp"
#include "families/atari/games/action.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// The reference works in float32.
inline Action nearest_action(float radius, float angle, float fire, float threshold) {
  constexpr Action kActions[2][3][3] = {
      {{kDownLeft, kDown, kDownRight}, {kLeft, kNoop, kRight}, {kUpLeft, kUp, kUpRight}},
      {{kDownLeftFire, kDownFire, kDownRightFire},
       {kLeftFire, kFire, kRightFire},
       {kUpLeftFire, kUpFire, kUpRightFire}}};
  const auto side = [&](double share) {
    const float tilt = radius * static_cast<float>(share);
    return 1 + (tilt > threshold) - (tilt < -threshold);
  };
  return kActions[fire > threshold][side(libm::sine(angle))][side(libm::cosine(angle))];
}

}  // namespace envbatch::ENVBATCH_ISA::atari
