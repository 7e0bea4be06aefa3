// The colours and greys that ALE gives to a screen's indices.
#pragma once

#include "transforms/grey.hpp"
#include "transforms/lookup.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// Channel 0 is red, 1 green and 2 blue.
Lookup::Table palette_channel(bool pal, int channel);
Lookup::Table palette_greys(bool pal, GreyFormula formula);

}  // namespace envbatch::ENVBATCH_ISA::atari
