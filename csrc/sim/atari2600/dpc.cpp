#include "sim/atari2600/dpc.hpp"

#include <algorithm>

#include "sim/atari2600/timing.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

std::uint8_t Dpc::read(unsigned address, std::int64_t cycle, const std::uint8_t* graphics) {
  const unsigned fetcher = address & 7;
  const unsigned counter = counters_[fetcher] % kGraphicsSize;
  std::uint8_t& flag = flags_[fetcher];
  flag = (counter & 0xFF) == tops_[fetcher]      ? 0xFF
         : (counter & 0xFF) == bottoms_[fetcher] ? 0
                                                 : flag;
  if (!plays_music_[fetcher]) counters_[fetcher] = (counter - 1) % kGraphicsSize;

  switch (address >> 3 & 7) {
    case 0: return fetcher < 4 ? random_ : music_level(cycle);
    case 1: return graphics[kGraphicsSize - 1 - counter];
    case 2: return graphics[kGraphicsSize - 1 - counter] & flag;
    case 7: return flag;
    default: return 0;
  }
}

void Dpc::write(unsigned address, std::uint8_t value) {
  const unsigned fetcher = address & 7;
  std::uint16_t& counter = counters_[fetcher];
  switch (address >> 3 & 7) {
    case 0:
      tops_[fetcher] = value;
      flags_[fetcher] = 0;
      break;
    case 1: bottoms_[fetcher] = value; break;
    case 2: counter = (counter & 0x700) | (plays_music_[fetcher] ? tops_[fetcher] : value); break;
    case 3:
      counter = (value & 7) << 8 | (counter & 0xFF);
      plays_music_[fetcher] = fetcher >= kFirstVoice && value & 0x10;
      break;
    case 6: random_ = 1; break;
  }
}

std::uint8_t Dpc::music_level(std::int64_t cycle) {
  const double exact_ticks =
      15750.0 * std::max<std::int64_t>(0, cycle - music_cycle_) / 1193191.66666667 +
      music_fraction_;
  const auto ticks = static_cast<std::int64_t>(exact_ticks);
  music_fraction_ = exact_ticks - ticks;
  music_cycle_ = cycle;

  std::uint8_t level = 0;
  for (unsigned voice = kFirstVoice; voice < kFetchers; ++voice) {
    if (!plays_music_[voice]) continue;
    if (ticks > 0) {
      const int period = tops_[voice] + 1;
      int low = (counters_[voice] & 0xFF) - (ticks < period ? ticks : ticks % period);
      if (low < 0) low += period;
      if (low <= bottoms_[voice]) {
        flags_[voice] = 0;
      } else if (low <= tops_[voice]) {
        flags_[voice] = 0xFF;
      }
      counters_[voice] = (counters_[voice] & 0x700) | low;
    }
    if (flags_[voice]) level += 4 + voice - kFirstVoice;
  }
  return level;
}

void Dpc::list(FieldList fields) {
  fields.add("dpc_tops", tops_);
  fields.add("dpc_bottoms", bottoms_);
  fields.add("dpc_flags", flags_);
  fields.add("dpc_plays_music", plays_music_);
  fields.add("dpc_counters", counters_);
  fields.add("dpc_random", random_);
  fields.add("dpc_music_cycle", music_cycle_);
  fields.add("dpc_music_fraction", music_fraction_);
}

const char* Dpc::fault() const {
  const bool is_sane = is_sane_cycle(music_cycle_) && music_fraction_ >= 0 && music_fraction_ < 1;
  return is_sane ? nullptr : "the music is at an impossible time";
}

}  // namespace envbatch::ENVBATCH_ISA::atari
