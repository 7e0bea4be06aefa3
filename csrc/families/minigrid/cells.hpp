// What a square of the grid holds, in one byte. Snapshots store these; see also cells.py.
#pragma once

#include <array>
#include <cstdint>

namespace envbatch::minigrid {

// A Kind, plus MiniGrid's number for the colour.
using Cell = std::uint8_t;

// The top bit says that it blocks the view, and the next four are MiniGrid's number for the type.
enum Kind : Cell {
  kUnseen = 0x00,
  kEmpty = 0x08,
  kFloor = 0x18,
  kOpenDoor = 0x20,
  kKey = 0x28,
  kBall = 0x30,
  kBox = 0x38,
  kGoal = 0x40,
  kLava = 0x48,
  kWall = 0x90,
  kClosedDoor = 0xA0,
  kLockedDoor = 0xE0,  // the exception: its type is that of the other doors
};

// In the order of their names, which is how levels draw them and how missions are numbered.
enum Colour { kBlue, kGreen, kGrey, kPurple, kRed, kYellow, kColours };

constexpr Cell painted(Kind kind, int colour) {
  constexpr Cell kNumbers[kColours] = {2, 1, 5, 3, 0, 4};
  return kind | kNumbers[colour];
}
constexpr Kind kind_of(Cell cell) { return static_cast<Kind>(cell & 0xF8); }
constexpr Cell in_colour_of(Cell other, Kind kind) { return kind | (other & 7); }

inline constexpr Cell kGreyWall = painted(kWall, kGrey), kGreenGoal = painted(kGoal, kGreen);
// In the order in which levels draw them.
inline constexpr Kind kPortables[] = {kKey, kBall, kBox};

constexpr std::uint32_t bit_of(Kind kind) { return 1u << (kind >> 3); }
constexpr bool is_among(Cell cell, std::uint32_t kinds) { return kinds >> (cell >> 3) & 1; }

inline constexpr std::uint32_t kPortable = bit_of(kKey) | bit_of(kBall) | bit_of(kBox);
inline constexpr std::uint32_t kWalkable =
    bit_of(kEmpty) | bit_of(kFloor) | bit_of(kOpenDoor) | bit_of(kGoal) | bit_of(kLava);
inline constexpr std::uint32_t kOpaque = bit_of(kWall) | bit_of(kClosedDoor) | bit_of(kLockedDoor);

constexpr bool is_cell(int number) {
  if (number < 0 || number > 0xFF || (number & 7) >= kColours) return false;
  const auto cell = static_cast<Cell>(number);
  if (kind_of(cell) == kEmpty || kind_of(cell) == kLava) return cell == kind_of(cell);
  return is_among(cell, kPortable | kWalkable | kOpaque);
}

// For each cell, the type, colour and state that an observation shows, and a spare byte.
inline constexpr auto kShown = [] {
  std::array<std::array<std::uint8_t, 4>, 256> shown{};
  for (int cell = 0; cell < 256; ++cell) {
    const Kind kind = kind_of(static_cast<Cell>(cell));
    shown[cell][0] = (kind == kLockedDoor ? kOpenDoor : cell) >> 3 & 15;
    shown[cell][1] = cell & 7;
    shown[cell][2] = kind == kLockedDoor ? 2 : kind == kClosedDoor;
  }
  return shown;
}();

// What goes with a portable thing and does not show. The low byte is what a box holds, or 0. The
// high half is 1 + the square on which the thing began, by which Python finds its object again.
using Tag = std::uint32_t;
inline constexpr Tag kContents = 0xFF, kIsPrize = 0x100, kWasMoved = 0x200, kWasUnpacked = 0x400;
inline constexpr int kOriginShift = 16;

}  // namespace envbatch::minigrid
