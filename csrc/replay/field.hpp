// The bytes of one named value, such as the actions, for every row of a replay.
#pragma once

#include <cstddef>
#include <cstring>
#include <type_traits>
#include <vector>

#include "replay/chains.hpp"

namespace envbatch::replay {

// Calls `work` with the size, as a constant if it is a common small one, for which a call of
// memcpy would cost more than the copy.
template <class Work> void with_size(std::size_t bytes, const Work& work) {
  switch (bytes) {
    case 1: return work(std::integral_constant<std::size_t, 1>());
    case 4: return work(std::integral_constant<std::size_t, 4>());
    case 8: return work(std::integral_constant<std::size_t, 8>());
    case 12: return work(std::integral_constant<std::size_t, 12>());
    case 16: return work(std::integral_constant<std::size_t, 16>());
    case 24: return work(std::integral_constant<std::size_t, 24>());
    default: return work(bytes);
  }
}

struct Field {
  // In a row: for an observation, one frame.
  std::size_t bytes = 0;
  // A stack holds a piece of each frame in turn: whole frames, or pixels if its axis is the last.
  std::size_t piece_bytes = 0;

  // Either one array with a place for each slot,
  std::byte* ring = nullptr;
  // or mapped files. Each ends at a multiple of `chunk_rows`, but the last.
  struct Chunk {
    const std::byte* data;
    RowNumber first;
  };
  std::vector<Chunk> chunks;
  std::int64_t chunk_rows = 0;

  const std::byte* at(const Chains& chains, RowNumber row) const {
    if (ring) return ring + chains.slot(row) * bytes;
    const Chunk& chunk = chunks[row / chunk_rows - chunks.front().first / chunk_rows];
    return chunk.data + (row - chunk.first) * bytes;
  }

  void read_frame(const std::byte* stack, int depth, int place, std::byte* frame) const;
  // A null frame is zeros.
  void write_frame(const std::byte* frame, int depth, int place, std::byte* stack) const;
  bool is_frame(const std::byte* frame, int depth, int place, const std::byte* stack) const;
  bool are_same_frames(const std::byte* one, int place, const std::byte* other, int other_place,
                       int depth) const;

  // Writes the stack of the observation at `row`, whose frames must all be there.
  void write_stack(const Chains& chains, RowNumber row, std::byte* stack) const;
};

}  // namespace envbatch::replay
