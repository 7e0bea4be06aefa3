#include "replay/chains.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace envbatch::replay {

void Chains::make_room(std::int64_t count) {
  const RowNumber kept = end_ + count - capacity_;
  // An oldest row is never held, since the row before it has gone.
  for (RowNumber row = begin_; row < kept;) {
    if (depth_ > 1) {
      release_dependents(row++);
    } else {
      row += release_successors(row, kept - row);
    }
  }
  if (kept > begin_) begin_ = kept;
  if (begin_ - lap_start_ >= capacity_) lap_start_ += capacity_;
}

// Does a run of rows whose links are equal, as most neighbours' are, and returns its length.
std::int64_t Chains::release_successors(RowNumber row, std::int64_t most) {
  const std::uint32_t* links = memory_.forward_links + slot(row);
  if (links[0] == 0) return 1;
  const std::size_t successor = slot(row + links[0]);
  most = std::min<std::int64_t>(most, capacity_ - std::max(slot(row), successor));
  std::int64_t run = 1;
  constexpr std::int64_t kBlock = 256;
  while (run + kBlock <= most && links[run + kBlock - 1] == links[0] &&
         std::memcmp(links + run - 1, links + run, kBlock * sizeof *links) == 0) {
    run += kBlock;
  }
  while (run < most && links[run] == links[0]) ++run;

  std::uint8_t* is_held = memory_.is_held + successor;
  std::uint32_t released = 0;
  for (std::int64_t index = 0; index < run; ++index) released += is_held[index];
  std::fill_n(is_held, run, 0);
  held_ -= released;
  return run;
}

void Chains::append_after_newest(const std::uint8_t* marks, std::size_t count) {
  const std::size_t start = slot(end_);
  const auto link = static_cast<std::uint32_t>(count);
  std::fill_n(memory_.forward_links + slot(end_ - link), count, link);
  std::fill_n(memory_.forward_links + start, count, 0);
  std::fill_n(memory_.links + start, count, link);
  std::copy_n(marks, count, memory_.marks + start);
  std::uint8_t* is_held = memory_.is_held + start;
  std::uint32_t added = 0;
  for (std::size_t index = 0; index < count; ++index)
    added += is_held[index] = marks[index] & kStep;
  held_ += added;
  end_ += link;
}

void Chains::release_dependents(RowNumber row) {
  // A step needs the row if its source's stack reaches that far back.
  int distance = 0;
  for (int source_distance = 0; source_distance < depth_;) {
    row = after(row);
    ++distance;
    if (row == kNoRow || is(row, kOpens)) return;
    release(row);
    if (!is(row, kHistory)) source_distance = distance;
  }
}

void Chains::adopt(RowNumber begin, RowNumber end) {
  if (begin < 0 || end < begin || end - begin > capacity_) {
    throw std::invalid_argument("the rows do not fit the capacity");
  }
  begin_ = begin;
  end_ = end;
  lap_start_ = begin - begin % capacity_;
  held_ = 0;
  for (RowNumber row = begin; row < end; ++row) {
    const std::size_t place = slot(row);
    const RowNumber previous = before(row);
    if ((is(row, kStep) && is(row, kOpens | kHistory)) ||
        (previous != kNoRow && after(previous) != kNoRow) || (depth_ == 1 && is(row, kHistory))) {
      throw std::invalid_argument("the rows' links and marks contradict each other");
    }
    memory_.forward_links[place] = 0;
    if (previous != kNoRow) memory_.forward_links[slot(previous)] = memory_.links[place];
    memory_.is_held[place] = is(row, kStep) && is_whole(row);
    held_ += memory_.is_held[place];
  }
}

}  // namespace envbatch::replay
