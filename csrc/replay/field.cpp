#include "replay/field.hpp"

#include <algorithm>
#include <array>

namespace envbatch::replay {
namespace {

// The usual stack with its axis last. The compiler turns this into vector shuffles.
void interleave_four(const std::byte* __restrict a, const std::byte* __restrict b,
                     const std::byte* __restrict c, const std::byte* __restrict d,
                     std::size_t pixels, std::byte* __restrict stack) {
  for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
    stack[4 * pixel] = a[pixel];
    stack[4 * pixel + 1] = b[pixel];
    stack[4 * pixel + 2] = c[pixel];
    stack[4 * pixel + 3] = d[pixel];
  }
}

// Calls `visit(offset in a frame, offset in the stack, size)` for each piece of a frame.
template <class Visit>
void each_piece(const Field& field, int depth, int place, const Visit& visit) {
  const std::size_t bytes = field.bytes;
  with_size(field.piece_bytes, [&](auto size) {
    for (std::size_t offset = 0; offset < bytes; offset += size) {
      visit(offset, offset * depth + place * size, size);
    }
  });
}

}  // namespace

void Field::read_frame(const std::byte* stack, int depth, int place, std::byte* frame) const {
  each_piece(*this, depth, place, [=](std::size_t in_frame, std::size_t in_stack, auto size) {
    std::memcpy(frame + in_frame, stack + in_stack, size);
  });
}

void Field::write_frame(const std::byte* frame, int depth, int place, std::byte* stack) const {
  each_piece(*this, depth, place, [=](std::size_t in_frame, std::size_t in_stack, auto size) {
    if (frame) {
      std::memcpy(stack + in_stack, frame + in_frame, size);
    } else {
      std::memset(stack + in_stack, 0, size);
    }
  });
}

bool Field::is_frame(const std::byte* frame, int depth, int place, const std::byte* stack) const {
  bool is_same = true;
  each_piece(*this, depth, place, [&](std::size_t in_frame, std::size_t in_stack, auto size) {
    const std::byte* piece = stack + in_stack;
    is_same &= frame ? std::memcmp(frame + in_frame, piece, size) == 0
                     : std::all_of(piece, piece + size, [](auto b) { return b == std::byte{}; });
  });
  return is_same;
}

bool Field::are_same_frames(const std::byte* one, int place, const std::byte* other,
                            int other_place, int depth) const {
  bool is_same = true;
  each_piece(*this, depth, 0, [&](std::size_t, std::size_t start, auto size) {
    is_same &=
        std::memcmp(one + start + place * size, other + start + other_place * size, size) == 0;
  });
  return is_same;
}

void Field::write_stack(const Chains& chains, RowNumber row, std::byte* stack) const {
  if (chains.depth() == 4 && piece_bytes == 1) {
    std::array<const std::byte*, 4> frames{};
    const bool has_no_zeros = chains.each_frame(row, [&](int place, RowNumber frame) {
      return frame != kNoRow && (frames[place] = at(chains, frame));
    });
    if (has_no_zeros) {
      return interleave_four(frames[0], frames[1], frames[2], frames[3], bytes, stack);
    }
  }
  chains.each_frame(row, [&](int place, RowNumber frame) {
    write_frame(frame == kNoRow ? nullptr : at(chains, frame), chains.depth(), place, stack);
    return true;
  });
}

}  // namespace envbatch::replay
