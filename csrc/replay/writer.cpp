#include "replay/writer.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <string>

#include "core/platform.hpp"

namespace envbatch::replay {

void Writer::add(const Steps& steps) {
  if (steps.count == 0) return;
  find_marks(steps);
  if (is_in_lockstep(steps)) return append_all(steps, true);
  check(steps);
  for (std::size_t index = 0; index < steps.count; ++index) {
    if (steps.is_autoreset[index]) continue;
    if (!continues(steps, index)) open(steps, index);
    if (arriving_depth() > 1) append_stack(steps, index);
  }
  if (arriving_depth() == 1) append_all(steps, false);
}

void Writer::check(const Steps& steps) const {
  std::vector<std::int64_t> sorted;
  const std::int64_t *first = steps.env_ids, *end = first + steps.count;
  if (!std::is_sorted(first, end)) {
    sorted.assign(first, end);
    std::sort(sorted.begin(), sorted.end());
    first = sorted.data(), end = first + steps.count;
  }
  for (const std::int64_t id : {*first, end[-1]}) {
    if (static_cast<std::size_t>(id) < envs_) continue;
    throw std::invalid_argument("env_id has " + std::to_string(id) + ", but this replay is for " +
                                std::to_string(envs_) + " envs.");
  }
  if (const std::int64_t* twice = std::adjacent_find(first, end); twice != end) {
    throw std::invalid_argument("env_id has " + std::to_string(*twice) + " twice.");
  }
}

void Writer::find_marks(const Steps& steps) {
  marks_.resize(steps.count);
  // A store through a byte pointer could change any member, which would stop vectorising.
  std::uint8_t* marks = marks_.data();
  const std::uint8_t *is_autoreset = steps.is_autoreset, *is_last = steps.is_last;
  const std::uint8_t *is_terminal = steps.is_terminal, opening = kOpens | padding_;
  for (std::size_t index = 0, count = steps.count; index < count; ++index) {
    const std::uint8_t last = is_last[index] ? kLast : 0;
    const std::uint8_t terminal = is_terminal[index] ? kLast | kTerminal : 0;
    marks[index] = is_autoreset[index] ? opening : kStep | last | terminal;
  }
}

bool Writer::has_every_env_in_order(const Steps& steps) const {
  std::uint64_t differences = steps.count ^ envs_;
  for (std::size_t index = 0; index < steps.count; ++index) {
    differences |= steps.env_ids[index] ^ index;
  }
  return differences == 0;
}

// Whether every env continues, and their newest rows lie side by side.
bool Writer::is_in_lockstep(const Steps& steps) const {
  const std::size_t count = steps.count;
  const auto rows = static_cast<RowNumber>(count);
  const RowNumber first = chains_.end() - rows;
  // The rows must outlast the batch, and not wrap around.
  if (chains_.end() != lockstep_end_ || chains_.depth() > 1 || 2 * rows > chains_.capacity() ||
      !has_every_env_in_order(steps) ||
      chains_.slot(first) + rows > static_cast<std::size_t>(chains_.capacity())) {
    return false;
  }
  const std::uint8_t* marks = chains_.marks_from(first);
  std::uint8_t opens = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const std::uint8_t ending = steps.is_first[index] ? kStep : kLast;
    const std::uint8_t is_real = steps.is_autoreset[index] ? 0 : 0xff;
    opens |= marks[index] & ending & is_real;
  }
  for (std::size_t field = 0; !opens && !steps.follows_on && field < steps.observations.size();
       ++field) {
    const std::byte* stored = fields_[field].at(chains_, first);
    opens = std::memcmp(stored, steps.observations[field], count * fields_[field].bytes) != 0;
  }
  return !opens;
}

// Observations are compared, so that two drivers cannot splice their episodes together.
bool Writer::continues(const Steps& steps, std::size_t index) const {
  const RowNumber tail = tails_[steps.env_ids[index]];
  if (!chains_.has(tail) || chains_.is(tail, steps.is_first[index] ? kStep : kLast)) return false;
  const auto matches = [&](int place, RowNumber row) {
    for (std::size_t field = 0; field < steps.observations.size(); ++field) {
      const std::byte* frame = row == kNoRow ? nullptr : fields_[field].at(chains_, row);
      const std::byte* stack = stack_of(steps.observations, field, index);
      if (!fields_[field].is_frame(frame, arriving_depth(), place, stack)) return false;
    }
    return true;
  };
  return arriving_depth() == 1 ? matches(0, tail) : chains_.each_frame(tail, matches);
}

std::uint8_t Writer::padding_of(const Steps& steps, std::size_t index) const {
  if (padding_) return steps.is_first[index] ? padding_ : 0;
  const int depth = chains_.depth();
  bool repeats = true, is_zero = true;
  for (std::size_t field = 0; field < steps.observations.size(); ++field) {
    const std::byte* stack = stack_of(steps.observations, field, index);
    for (int place = 0; place + 1 < depth; ++place) {
      repeats = repeats && fields_[field].are_same_frames(stack, place, stack, depth - 1, depth);
      is_zero = is_zero && fields_[field].is_frame(nullptr, depth, place, stack);
    }
  }
  return repeats ? kPadsWithItself : is_zero ? kPadsWithZeros : 0;
}

bool Writer::is_shifted(const Steps& steps, std::size_t index) const {
  const int depth = chains_.depth();
  for (std::size_t field = 0; field < steps.observations.size(); ++field) {
    const std::byte* older = stack_of(steps.observations, field, index);
    const std::byte* newer = stack_of(steps.values, field, index);
    for (int place = 0; place + 1 < depth; ++place) {
      if (!fields_[field].are_same_frames(older, place + 1, newer, place, depth)) return false;
    }
  }
  return true;
}

void Writer::open(const Steps& steps, std::size_t index) {
  RowNumber& tail = tails_[steps.env_ids[index]];
  // An env so slow that its rows have gone has not begun a new episode.
  const bool is_resumed =
      !steps.is_first[index] && !(chains_.has(tail) && chains_.has_frames(tail));
  if (is_resumed) tail = kNoRow;
  const std::uint8_t padding = padding_of(steps, index);
  std::uint8_t marks = kOpens | padding;
  const int newest = arriving_depth() - 1;
  for (int place = 0; !padding && place < newest; ++place, marks = 0) {
    append_frame(steps, steps.observations, index, place, marks | kHistory);
  }
  append_frame(steps, steps.observations, index, newest, marks | (is_resumed ? kMidEpisode : 0));
}

void Writer::append_stack(const Steps& steps, std::size_t index) {
  const int newest = arriving_depth() - 1;
  // A wrapper that normalises stacks changes their older frames too.
  for (int place = is_shifted(steps, index) ? newest : 0; place <= newest; ++place) {
    append_frame(steps, steps.values, index, place, place < newest ? +kHistory : marks_[index]);
  }
}

void Writer::append_frame(const Steps& steps, const Columns& columns, std::size_t index, int place,
                          std::uint8_t marks) {
  RowNumber& tail = tails_[steps.env_ids[index]];
  chains_.make_room(1);
  tail = chains_.append(tail, marks);
  for (std::size_t number = 0; number < fields_.size(); ++number) {
    const Field& field = fields_[number];
    std::byte* stored = field.ring + chains_.slot(tail) * field.bytes;
    if (number < steps.observations.size()) {
      field.read_frame(stack_of(columns, number, index), arriving_depth(), place, stored);
    } else if (marks & kStep) {
      std::memcpy(stored, steps.values[number] + index * field.bytes, field.bytes);
    }
  }
}

void Writer::append_all(const Steps& steps, bool is_lockstep) {
  const std::size_t count = steps.count;
  chains_.make_room(static_cast<std::int64_t>(count));
  const RowNumber first = chains_.end();
  const std::size_t start = chains_.slot(first);
  const std::size_t before_wrap = std::min<std::size_t>(count, chains_.capacity() - start);
  if (is_lockstep && before_wrap == count) {
    chains_.append_after_newest(marks_.data(), count);
    std::iota(tails_, tails_ + count, first);
  } else {
    Chains chains = chains_;
    for (std::size_t index = 0; index < count; ++index) {
      RowNumber& tail = tails_[steps.env_ids[index]];
      tail = chains.append(tail, marks_[index]);
    }
    chains_ = chains;
  }
  if (is_lockstep || has_every_env_in_order(steps)) lockstep_end_ = chains_.end();
  for (std::size_t number = 0; number < fields_.size(); ++number) {
    std::byte* ring = fields_[number].ring;
    const std::size_t bytes = fields_[number].bytes;
    copy_past_cache(ring + start * bytes, steps.values[number], before_wrap * bytes);
    std::memcpy(ring, steps.values[number] + before_wrap * bytes, (count - before_wrap) * bytes);
  }
}

}  // namespace envbatch::replay
