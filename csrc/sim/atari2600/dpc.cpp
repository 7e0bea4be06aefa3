#include "sim/atari2600/dpc.hpp"

#include "sim/atari2600/timing.hpp"

namespace envbatch::ENVBATCH_ISA::atari {
namespace {

enum class Output { kRandomOrMusic = 0, kGraphics = 1, kWindowedGraphics = 2, kWindow = 7 };
enum class Input { kTop = 0, kBottom = 1, kCounterLow = 2, kCounterHigh = 3, kRandomReset = 6 };

constexpr std::uint8_t kWindowOpen = 0xFF;
constexpr unsigned kLowByte = 0xFF, kMusicModeBit = 0x10;

}  // namespace

std::uint8_t Dpc::read(unsigned address, std::int64_t cycle, const std::uint8_t* graphics) {
  const unsigned fetcher = address % kFetchers;
  const auto output = static_cast<Output>(address / kFetchers % 8);
  const unsigned counter = counters_[fetcher] % kGraphicsSize;

  // The window opens as the counter passes the top, and closes at the bottom.
  std::uint8_t& window = windows_[fetcher];
  if ((counter & kLowByte) == bottoms_[fetcher]) window = 0;
  if ((counter & kLowByte) == tops_[fetcher]) window = kWindowOpen;
  if (!plays_music_[fetcher]) counters_[fetcher] = (counter - 1) % kGraphicsSize;

  const std::uint8_t pattern = graphics[kGraphicsSize - 1 - counter];
  if (output == Output::kGraphics) return pattern;
  if (output == Output::kWindowedGraphics) return pattern & window;
  if (output == Output::kWindow) return window;
  if (output != Output::kRandomOrMusic) return 0;
  return fetcher < kFetchers / 2 ? random_ : loudness(cycle);
}

void Dpc::write(unsigned address, std::uint8_t value) {
  const unsigned fetcher = address % kFetchers;
  switch (static_cast<Input>(address / kFetchers % 8)) {
    case Input::kTop: tops_[fetcher] = value, windows_[fetcher] = 0; break;
    case Input::kBottom: bottoms_[fetcher] = value; break;
    case Input::kCounterLow:
      set_low_byte(fetcher, plays_music_[fetcher] ? tops_[fetcher] : value);
      break;
    case Input::kCounterHigh:
      counters_[fetcher] = (value << 8 | (counters_[fetcher] & kLowByte)) % kGraphicsSize;
      plays_music_[fetcher] = fetcher >= kFirstVoice && (value & kMusicModeBit);
      break;
    case Input::kRandomReset: random_ = 1; break;
  }
}

void Dpc::set_low_byte(unsigned fetcher, std::uint8_t value) {
  counters_[fetcher] = (counters_[fetcher] & ~kLowByte) | value;
}

// A voice's wheel is the low byte of its counter, and its wave is its window.
std::uint8_t Dpc::loudness(std::int64_t cycle) {
  constexpr unsigned kQuietestVoice = 4;
  const std::int64_t ticks = oscillator_.ticks_until(cycle);
  unsigned sum = 0;
  for (unsigned voice = kFirstVoice; voice < kFetchers; ++voice) {
    if (!plays_music_[voice]) continue;
    if (ticks > 0) {
      const MusicWheel wheel{tops_[voice], bottoms_[voice]};
      const int place = wheel.turned(counters_[voice] & kLowByte, ticks);
      set_low_byte(voice, place);
      windows_[voice] = wheel.is_on(place, windows_[voice]) ? kWindowOpen : 0;
    }
    if (windows_[voice]) sum += kQuietestVoice + voice - kFirstVoice;
  }
  return sum;
}

void Dpc::list(FieldList fields) {
  fields.add("dpc_tops", tops_);
  fields.add("dpc_bottoms", bottoms_);
  fields.add("dpc_flags", windows_);
  fields.add("dpc_plays_music", plays_music_);
  fields.add("dpc_counters", counters_);
  fields.add("dpc_random", random_);
  fields.add("dpc_music_cycle", oscillator_.last_cycle);
  fields.add("dpc_music_fraction", oscillator_.phase);
}

const char* Dpc::fault() const {
  const auto [last_cycle, phase] = oscillator_;
  const bool is_sane = is_sane_cycle(last_cycle) && phase >= 0 && phase <= 1;
  return is_sane ? nullptr : "the music is at an impossible time";
}

}  // namespace envbatch::ENVBATCH_ISA::atari
