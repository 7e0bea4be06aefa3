// A game's ROM. It is never written, so all the consoles that play the game share one.
#pragma once

#include <cstdint>
#include <vector>

namespace envbatch::ENVBATCH_ISA::atari {

// Named, as is the custom, for the size or for the address that switches banks. SC adds the
// Superchip's 128 bytes of RAM.
enum class CartridgeType : std::uint8_t { k2K, k4K, kF8, kF8SC, kF6, kF6SC, kE0, kFE, kDPC };

class Cartridge {
 public:
  // Throws std::invalid_argument if the size of `rom` does not fit `type`.
  Cartridge(std::vector<std::uint8_t> rom, CartridgeType type);

  CartridgeType type() const { return type_; }
  bool has_superchip() const {
    return type_ == CartridgeType::kF8SC || type_ == CartridgeType::kF6SC;
  }

 private:
  std::vector<std::uint8_t> rom_;
  CartridgeType type_;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
