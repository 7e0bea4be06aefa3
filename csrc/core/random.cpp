#include "core/random.hpp"

namespace envbatch {
namespace {

// The hash of NumPy's SeedSequence, whose multiplier changes with every word.
class RollingHash {
 public:
  RollingHash(std::uint32_t start, std::uint32_t growth) : multiplier_(start), growth_(growth) {}

  std::uint32_t operator()(std::uint32_t word) {
    word ^= multiplier_;
    multiplier_ *= growth_;
    word *= multiplier_;
    return word ^ word >> 16;
  }

 private:
  std::uint32_t multiplier_, growth_;
};

void stir(std::uint32_t& target, std::uint32_t word) {
  target = 0xca01f9dd * target - 0x4973f715 * word;
  target ^= target >> 16;
}

}  // namespace

std::array<std::uint64_t, 4> expand_seed(const std::uint32_t* words, std::size_t count) {
  constexpr std::size_t kPoolSize = 4;
  while (count > 0 && words[count - 1] == 0) --count;

  RollingHash absorb(0x43b0d7e5, 0x931e8875);
  std::array<std::uint32_t, kPoolSize> pool;
  for (std::size_t slot = 0; slot < kPoolSize; ++slot) {
    pool[slot] = absorb(slot < count ? words[slot] : 0);
  }
  for (std::size_t source = 0; source < kPoolSize; ++source) {
    for (std::size_t slot = 0; slot < kPoolSize; ++slot) {
      if (slot != source) stir(pool[slot], absorb(pool[source]));
    }
  }
  for (std::size_t extra = kPoolSize; extra < count; ++extra) {
    for (std::uint32_t& slot : pool) stir(slot, absorb(words[extra]));
  }

  RollingHash squeeze(0x8b51f9dd, 0x58f38ded);
  std::array<std::uint64_t, 4> expanded{};
  for (std::size_t half = 0; half < 8; ++half) {
    expanded[half / 2] |= std::uint64_t{squeeze(pool[half % kPoolSize])} << (half % 2 * 32);
  }
  return expanded;
}

Pcg64 Pcg64::seeded(const std::uint32_t* words, std::size_t count) {
  const std::array<std::uint64_t, 4> expanded = expand_seed(words, count);
  const Wide increment = join({expanded[3], expanded[2]}) << 1 | 1;
  Pcg64 generator;
  generator.increment = split(increment);
  generator.state = split(increment + join({expanded[1], expanded[0]}));
  generator.next64();
  return generator;
}

}  // namespace envbatch
