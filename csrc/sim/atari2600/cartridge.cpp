#include "sim/atari2600/cartridge.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

#include "sim/atari2600/dpc.hpp"

namespace envbatch::ENVBATCH_ISA::atari {
namespace {

Scheme scheme_of(CartridgeType type) {
  switch (type) {
    case CartridgeType::k2K:
    case CartridgeType::k4K: return {1, 0, 0, kBankSize, 0, 0};
    case CartridgeType::kF8: return {2, 1, 0, 0xFF8, 0xFF8, 2};
    case CartridgeType::kF8SC: return {2, 1, 0x100, 0xFF8, 0xFF8, 2};
    case CartridgeType::kF6: return {4, 0, 0, 0xFF6, 0xFF6, 4};
    case CartridgeType::kF6SC: return {4, 0, 0x100, 0xFF6, 0xFF6, 4};
    case CartridgeType::kE0: return {2, 1, 0, 0xFE0, 0xFE0, 24};
    case CartridgeType::kFE: return {2, 0, 0, kBankSize, 0, 0};
    case CartridgeType::kDPC: return {2, 1, 0x80, 0xFC0, 0xFF8, 2};
  }
  throw std::invalid_argument("there is no such type of cartridge");
}

void check_size(std::size_t size, CartridgeType type, const Scheme& scheme) {
  std::size_t wanted = type == CartridgeType::k2K ? kBankSize / 2 : scheme.banks * kBankSize;
  if (type == CartridgeType::kDPC) wanted += Dpc::kGraphicsSize;
  // The usual dump of a DPC ends with the 255 values of its random register.
  if (size == wanted || (type == CartridgeType::kDPC && size == wanted + 255)) return;
  throw std::invalid_argument("the ROM has " + std::to_string(size) +
                              " bytes, but its type of cartridge holds " + std::to_string(wanted));
}

}  // namespace

Cartridge::Cartridge(std::vector<std::uint8_t> rom, CartridgeType type)
    : rom_(std::move(rom)), type_(type), scheme_(scheme_of(type)) {
  check_size(rom_.size(), type, scheme_);
  if (type == CartridgeType::k2K) {
    rom_.resize(kBankSize);
    std::copy_n(rom_.begin(), kBankSize / 2, rom_.begin() + kBankSize / 2);
  }

  // Code is decoded in stretches that are plain ROM and in one piece wherever they are mapped.
  const unsigned size = scheme_.banks * kBankSize;
  program_.code.resize(size);
  const unsigned piece = type == CartridgeType::kE0 ? kSliceSize : kBankSize;
  for (unsigned start = 0; start < size; start += piece) {
    // E0's hotspots are in the last slice of addresses, which always holds the last slice of ROM.
    const bool is_all_plain = type == CartridgeType::kE0 && start + piece < size;
    const unsigned end = start + piece - (is_all_plain ? 0 : kBankSize - scheme_.plain_end);
    const bool is_whole_bank = type != CartridgeType::kE0 && type != CartridgeType::kFE;
    decode(rom_.data(), {start + scheme_.plain_begin, end, is_whole_bank}, program_);
  }
}

}  // namespace envbatch::ENVBATCH_ISA::atari
