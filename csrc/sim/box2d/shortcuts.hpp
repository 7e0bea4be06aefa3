// Work that Box2D's step can be spared without changing a bit of its result.
#pragma once

#include "sim/box2d/linking.hpp"

namespace envbatch::box2d {

// Those of Gymnasium's envs.
inline constexpr int kVelocityPasses = 180, kPositionPasses = 60;

// They act only on a thread that has a Net. Any that the library does not allow is left out.
void install_shortcuts(const LoadedLibrary& file);

// What to ask of the library's step, for it to give the result of kVelocityPasses.
int velocity_passes_to_ask_for();

}  // namespace envbatch::box2d
