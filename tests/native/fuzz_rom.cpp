// For libFuzzer: any bytes as a cartridge of any type. Whatever they do must be safe, end, and give
// the same picture whether or not the frames before it were seen.

#include <algorithm>
#include <cstdlib>

#define ENVBATCH_ISA generic
#include "sim/atari2600/console.hpp"
#include "sim/atari2600/dpc.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace envbatch::generic::atari;
  constexpr std::size_t kHeader = 3;
  constexpr std::size_t kSizes[] = {
      2048, 4096, 8192, 8192, 16384, 16384, 8192, 8192, 8192 + Dpc::kGraphicsSize};
  if (size <= kHeader) return 0;
  const std::size_t type = bytes[0] % std::size(kSizes);
  // Repeated, so that a short program is in every bank.
  std::vector<std::uint8_t> rom(kSizes[type]);
  for (std::size_t at = 0; at < rom.size(); ++at) rom[at] = bytes[kHeader + at % (size - kHeader)];
  for (std::size_t end = 2048; end <= rom.size() && bytes[1] & 1; end += 2048) {
    rom[end - 4] = 0x00;  // the address to start from
    rom[end - 3] = 0xF1;
  }
  const Cartridge cartridge(std::move(rom), static_cast<CartridgeType>(type));

  Properties properties;
  properties.display.rows = bytes[1] & 2 ? kMaxScreenRows : 210;
  properties.display.first_line = bytes[1] & 4 ? kMaxFirstLine : 34;
  properties.controllers[0] = bytes[1] & 8 ? Controller::kPaddles : Controller::kJoystick;
  Console seen(cartridge, properties);
  seen.reset({bytes[2], {}});
  Console unseen = seen;
  for (int frame = 0; frame < 3; ++frame) {
    seen.run_frame({}, true);
    seen.screen();
    unseen.run_frame({}, false);
  }
  const std::uint8_t *one = seen.screen(), *other = unseen.screen();
  const bool is_same = std::equal(one, one + kScreenWidth * properties.display.rows, other);
  seen.settle();
  // A state that it reaches by itself must also be one that a snapshot may hold.
  if (!is_same || seen.ram() != unseen.ram() || seen.fault()) std::abort();
  return 0;
}
