// What the agent sees: a square of an odd size, with the agent in the middle of its last row.
#pragma once

#include "families/minigrid/world.hpp"

namespace envbatch::minigrid {

// A row of a view is the bits of one word.
inline constexpr int kWidestView = 63;

inline bool is_view_size(int size) { return size >= 3 && size <= kWidestView && size % 2; }

// The square of the grid that is at a place in the view. It may be off the grid.
inline Point seen_at(const World& world, int size, int column, int row) {
  return world.agent() + kAhead[world.direction] * (size - 1 - row) +
         kAhead[(world.direction + 1) & 3] * (column - size / 2);
}

// Column by column, with kUnseen for what is hidden, and what the agent carries in its own place.
void look(const World& world, int size, Cell* view);

// The same as an observation's image, with three bytes for each cell.
void write_image(const World& world, int size, std::uint8_t* image);

}  // namespace envbatch::minigrid
