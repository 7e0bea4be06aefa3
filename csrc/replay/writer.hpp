// Adds batches of steps to a replay, so that each observation and frame is stored once.
#pragma once

#include <cstdint>
#include <vector>

#include "replay/chains.hpp"
#include "replay/field.hpp"

namespace envbatch::replay {

using Columns = std::vector<const std::byte*>;

// Arrays with `count` rows each.
struct Steps {
  std::size_t count;
  const std::int64_t* env_ids;
  // An autoreset step is no real step: its next observation is the first of an episode. Storing
  // that in its place keeps envs that reset on the next step in lockstep, where a batch is a few
  // plain copies.
  const std::uint8_t* is_autoreset;
  const std::uint8_t* is_first;
  const std::uint8_t* is_last;
  const std::uint8_t* is_terminal;
  // For each observation field.
  Columns observations;
  // For every field. The observation fields come first, and hold the next observations.
  Columns values;
  // The observations are the very arrays that were the last batch's next ones.
  bool follows_on;
};

class Writer {
 public:
  // `padding` is the mark for an episode's first row, or 0 if observations arrive as stacks.
  // `tails` has each env's newest row.
  Writer(Chains& chains, std::vector<Field>& fields, std::uint8_t padding, RowNumber* tails,
         std::size_t envs)
      : chains_(chains), fields_(fields), padding_(padding), tails_(tails), envs_(envs) {}

  int arriving_depth() const { return padding_ ? 1 : chains_.depth(); }

  // Throws before any change if an env is unknown or comes twice.
  void add(const Steps& steps);

 private:
  const std::byte* stack_of(const Columns& columns, std::size_t field, std::size_t index) const {
    return columns[field] + index * fields_[field].bytes * arriving_depth();
  }

  void check(const Steps& steps) const;
  void find_marks(const Steps& steps);
  bool has_every_env_in_order(const Steps& steps) const;
  bool is_in_lockstep(const Steps& steps) const;
  bool continues(const Steps& steps, std::size_t index) const;
  std::uint8_t padding_of(const Steps& steps, std::size_t index) const;
  bool is_shifted(const Steps& steps, std::size_t index) const;
  void open(const Steps& steps, std::size_t index);
  void append_frame(const Steps& steps, const Columns& columns, std::size_t index, int place,
                    std::uint8_t marks);
  void append_stack(const Steps& steps, std::size_t index);
  void append_all(const Steps& steps, bool is_lockstep);

  Chains& chains_;
  std::vector<Field>& fields_;
  std::uint8_t padding_;
  RowNumber* tails_;
  std::size_t envs_;
  // Where the last batch ended, if it had every env in order.
  RowNumber lockstep_end_ = kNoRow;
  // For each row of the batch.
  std::vector<std::uint8_t> marks_;
};

}  // namespace envbatch::replay
