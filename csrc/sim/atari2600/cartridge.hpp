// A game's ROM. It is never written, so all the consoles that play the game share one.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/atari2600/decoder.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// Named, as is the custom, for the size or for the address that switches banks. SC adds the
// Superchip's 128 bytes of RAM.
enum class CartridgeType : std::uint8_t { k2K, k4K, kF8, kF8SC, kF6, kF6SC, kE0, kFE, kDPC };

inline constexpr unsigned kBankSize = 4096;
inline constexpr unsigned kSliceSize = 1024;

// How a type of cartridge uses its 4 KB of addresses.
struct Scheme {
  unsigned banks;
  unsigned start_bank;
  // Accesses in this range only ever read ROM. Below it are RAM or registers.
  unsigned plain_begin, plain_end;
  unsigned first_hotspot, hotspots;
};

class Cartridge {
 public:
  // Throws std::invalid_argument if the size of `rom` does not fit `type`.
  Cartridge(std::vector<std::uint8_t> rom, CartridgeType type);

  CartridgeType type() const { return type_; }
  bool has_superchip() const {
    return type_ == CartridgeType::kF8SC || type_ == CartridgeType::kF6SC;
  }
  const Scheme& scheme() const { return scheme_; }

  const std::uint8_t* rom() const { return rom_.data(); }
  const Program& program() const { return program_; }

 private:
  std::vector<std::uint8_t> rom_;
  Program program_;
  CartridgeType type_;
  Scheme scheme_;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
