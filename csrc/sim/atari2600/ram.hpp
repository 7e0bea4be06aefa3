// 128 bytes of memory, as the console has and some cartridges add.
#pragma once

#include <array>
#include <cstdint>

namespace envbatch::ENVBATCH_ISA::atari {

using Ram = std::array<std::uint8_t, 128>;

// Packed decimal. A nibble above 9 counts for its full value.
constexpr int from_bcd(unsigned byte) { return 10 * (byte >> 4) + (byte & 15); }

}  // namespace envbatch::ENVBATCH_ISA::atari
