// The order of a replay's rows. Rows are numbered as they arrive, from all envs, and the newest
// `capacity` are kept. Each is linked to the one before it from the same env.
//
// A row holds one frame of an observation and, if it is a step, the action and reward that led
// there. So it never changes once it is written, and a transition is a step and the rows before it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace envbatch::replay {

using RowNumber = std::int64_t;
inline constexpr RowNumber kNoRow = -1;

// These values are in saved files.
enum Mark : std::uint8_t {
  kStep = 1,
  kLast = 2,
  kTerminal = 4,
  // An older frame of the next observation, where the rows before cannot supply it.
  kHistory = 8,
  // No frame stack or transition reaches back past this row.
  kOpens = 16,
  // What an opening row's stack has before it.
  kPadsWithItself = 32,
  kPadsWithZeros = 64,
  // On an opening observation, if its episode began earlier.
  kMidEpisode = 128,
};

// It owns no memory. Any values of `links` and `marks` are safe to read through it.
class Chains {
 public:
  // Each has `capacity` entries. A link is a distance in rows, or 0 for none.
  struct Memory {
    std::uint32_t* links;
    std::uint8_t* marks;
    std::uint32_t* forward_links;
    std::uint8_t* is_held;
  };

  Chains(Memory memory, std::int64_t capacity, int depth)
      : memory_(memory), capacity_(capacity), depth_(depth) {}

  RowNumber begin() const { return begin_; }
  RowNumber end() const { return end_; }
  std::int64_t capacity() const { return capacity_; }
  // The frames in an observation.
  int depth() const { return depth_; }
  // The steps whose rows are all here.
  std::int64_t held() const { return held_; }

  bool has(RowNumber row) const { return row >= begin_ && row < end_; }
  bool holds(RowNumber row) const { return has(row) && memory_.is_held[slot(row)]; }
  bool is(RowNumber row, unsigned marks) const { return memory_.marks[slot(row)] & marks; }
  const std::uint8_t* marks_from(RowNumber row) const { return memory_.marks + slot(row); }
  // `row % capacity`, without the division.
  std::size_t slot(RowNumber row) const {
    const std::int64_t offset = row - lap_start_;
    return offset < capacity_ ? offset : offset - capacity_;
  }

  // Random rows miss the cache, and fetched together their waits overlap.
  void prefetch(RowNumber row) const {
    const std::size_t place = slot(row);
    __builtin_prefetch(memory_.links + place);
    __builtin_prefetch(memory_.marks + place);
    __builtin_prefetch(memory_.is_held + place);
  }

  RowNumber before(RowNumber row) const {
    const std::uint32_t link = memory_.links[slot(row)];
    return link && row - link >= begin_ ? row - link : kNoRow;
  }
  RowNumber after(RowNumber row) const {
    const std::uint32_t link = memory_.forward_links[slot(row)];
    return link ? row + link : kNoRow;
  }

  // The observation that a step's action was chosen from.
  RowNumber source_of(RowNumber step) const {
    RowNumber row = before(step);
    while (depth_ > 1 && row != kNoRow && is(row, kHistory)) row = before(row);
    return row;
  }
  // The env's next step, in this episode or a later one.
  RowNumber next_step(RowNumber row) const {
    do {
      row = after(row);
    } while (row != kNoRow && !is(row, kStep));
    return row;
  }
  // An episode that was abandoned for another has ended too.
  bool ends_episode(RowNumber step) const {
    const RowNumber next = after(step);
    return is(step, kLast) || (next != kNoRow && is(next, kOpens));
  }
  bool starts_episode(RowNumber step) const {
    const RowNumber source = source_of(step);
    return source != kNoRow && !is(source, kStep | kMidEpisode);
  }

  // Calls `visit(place, row)` for each frame of the observation at `row`, newest first, with kNoRow
  // for zeros. Stops and returns false at one that is gone, or that `visit` refuses.
  template <class Visit> bool each_frame(RowNumber row, const Visit& visit) const {
    for (int place = depth_ - 1; row != kNoRow && visit(place, row); row = before(row)) {
      if (place-- == 0) return true;
      if (!is(row, kOpens)) continue;
      if (!is(row, kPadsWithItself | kPadsWithZeros)) return false;
      const RowNumber padding = is(row, kPadsWithZeros) ? kNoRow : row;
      while (place >= 0 && visit(place, padding)) --place;
      return place < 0;
    }
    return false;
  }
  bool has_frames(RowNumber row) const {
    return each_frame(row, [](int, RowNumber) { return true; });
  }

  // Forgets the oldest rows until `count` more fit, which must be at most the capacity.
  void make_room(std::int64_t count);

  // There must be room.
  RowNumber append(RowNumber previous, std::uint8_t marks) {
    const RowNumber row = end_++;
    const std::size_t place = slot(row);
    const bool is_linked = previous >= begin_ && previous < row;
    const auto link = static_cast<std::uint32_t>(is_linked ? row - previous : 0);
    memory_.links[place] = link;
    memory_.marks[place] = marks;
    memory_.forward_links[place] = 0;
    if (is_linked) memory_.forward_links[slot(previous)] = link;
    const bool is_held = (marks & kStep) && is_linked && (depth_ == 1 || is_whole(row));
    memory_.is_held[place] = is_held;
    held_ += is_held;
    return row;
  }

  // Links each new row to the one `count` before it. The depth must be 1, and neither the new rows
  // nor those before may wrap around.
  void append_after_newest(const std::uint8_t* marks, std::size_t count);

  // Takes on rows whose links and marks are already in place. Throws if they form no chains.
  void adopt(RowNumber begin, RowNumber end);

  // Leaves a step out, though its rows stay.
  void release(RowNumber row) {
    std::uint8_t& is_held = memory_.is_held[slot(row)];
    held_ -= is_held;
    is_held = 0;
  }

 private:
  bool is_whole(RowNumber step) const { return has_frames(source_of(step)) && has_frames(step); }
  void release_dependents(RowNumber row);
  std::int64_t release_successors(RowNumber row, std::int64_t most);

  Memory memory_;
  std::int64_t capacity_;
  int depth_;
  RowNumber begin_ = 0;
  RowNumber end_ = 0;
  // The last multiple of the capacity at or before `begin_`.
  RowNumber lap_start_ = 0;
  std::int64_t held_ = 0;
};

}  // namespace envbatch::replay
