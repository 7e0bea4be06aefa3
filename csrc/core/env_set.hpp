// Which envs a piece of work covers.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace envbatch {

using EnvId = std::uint32_t;

// A range of envs, or a view of a list of their ids.
class EnvSet {
 public:
  static EnvSet range(std::size_t begin, std::size_t end) { return {nullptr, begin, end - begin}; }
  static EnvSet list(const EnvId* ids, std::size_t count) { return {ids, 0, count}; }

  std::size_t size() const { return size_; }
  bool is_range() const { return ids_ == nullptr; }
  std::size_t operator[](std::size_t index) const { return ids_ ? ids_[index] : first_ + index; }

  // At most `count` envs, from position `offset` on.
  EnvSet slice(std::size_t offset, std::size_t count) const {
    count = std::min(count, size_ - offset);
    return ids_ ? list(ids_ + offset, count) : range(first_ + offset, first_ + offset + count);
  }

  // The same envs as a range if they happen to be consecutive: ranges are faster to step.
  EnvSet simplified() const {
    if (is_range() || size_ == 0) return *this;
    for (std::size_t index = 1; index < size_; ++index) {
      if (ids_[index] != ids_[0] + index) return *this;
    }
    return range(ids_[0], ids_[0] + size_);
  }

  template <class Visit> void for_each(Visit visit) const {
    // Two loops on local copies, so that the compiler can vectorise the one over a range.
    const EnvId* const ids = ids_;
    const std::size_t first = first_, size = size_;
    if (ids) {
      for (std::size_t index = 0; index < size; ++index) visit(std::size_t{ids[index]});
    } else {
      for (std::size_t env = first; env < first + size; ++env) visit(env);
    }
  }

 private:
  EnvSet(const EnvId* ids, std::size_t first, std::size_t size)
      : ids_(ids), first_(first), size_(size) {}

  const EnvId* ids_;
  std::size_t first_, size_;
};

// Envs are stepped in blocks of at most this many, which stay in the first-level cache.
inline constexpr std::size_t kBlockSize = 256;

// The envs of one block whose flag, which is 0 or 1, has a given value.
class Subset {
 public:
  // No branch depends on a flag: which episodes end is as good as random.
  Subset(EnvSet block, const std::uint8_t* flags, std::uint8_t wanted) {
    EnvId* next = ids_.data();
    std::size_t done = 0;
    if (block.is_range()) {
      const std::size_t first = block[0];
      for (const std::size_t size = block.size(); done + 4 <= size; done += 4) {
        std::uint32_t four;
        std::memcpy(&four, flags + first + done, sizeof four);
        // The product gathers the low bits of four bytes.
        const std::uint32_t set = (four & 0x01010101) * 0x10204080 >> 28;
        const Pattern& pattern = kPatterns[wanted ? set : set ^ 15];
        const FourIds ids = pattern.offsets + static_cast<EnvId>(first + done);
        std::memcpy(next, &ids, sizeof ids);
        next += pattern.count;
      }
    }
    block.slice(done, kBlockSize).for_each([&](std::size_t env) {
      *next = static_cast<EnvId>(env);
      next += flags[env] == wanted;
    });
    size_ = static_cast<std::size_t>(next - ids_.data());
  }

  EnvSet envs() const { return EnvSet::list(ids_.data(), size_); }

 private:
  using FourIds = EnvId __attribute__((vector_size(4 * sizeof(EnvId))));
  struct Pattern {
    FourIds offsets;
    std::size_t count;
  };
  // Which bits are set in each number below 16.
  static constexpr Pattern kPatterns[16] = {
      {{}, 0},     {{0}, 1},       {{1}, 1},       {{0, 1}, 2},      {{2}, 1},    {{0, 2}, 2},
      {{1, 2}, 2}, {{0, 1, 2}, 3}, {{3}, 1},       {{0, 3}, 2},      {{1, 3}, 2}, {{0, 1, 3}, 3},
      {{2, 3}, 2}, {{0, 2, 3}, 3}, {{1, 2, 3}, 3}, {{0, 1, 2, 3}, 4}};

  std::array<EnvId, kBlockSize> ids_;
  std::size_t size_;
};

}  // namespace envbatch
