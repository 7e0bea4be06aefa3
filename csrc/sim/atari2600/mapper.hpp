// The part of a cartridge that changes: which ROM is at which address, and any RAM or chip.
#pragma once

#include <array>
#include <cstdint>

#include "core/field.hpp"
#include "sim/atari2600/cartridge.hpp"
#include "sim/atari2600/dpc.hpp"
#include "sim/atari2600/ram.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

class Mapper {
 public:
  explicit Mapper(const Cartridge& cartridge);

  void reset(const Ram& superchip);
  void rebase(std::int64_t cycles) { dpc_.rebase(cycles); }

  // Whether reading `address`, which may be any, gives rom_at() and does nothing else.
  bool is_plain(unsigned address) const { return (address & 0x1FFF) - plain_begin_ < plain_size_; }
  std::uint8_t rom_at(unsigned address) const { return rom_[offset_of(address)]; }
  const Decoded* code_at(unsigned address) const { return code_ + offset_of(address); }

  // The bank that is switched in, unless the cartridge is E0 or FE.
  const std::uint8_t* bank() const { return bank_; }
  const TimerLoop& timer_loop(unsigned index) const {
    return cartridge_->program().timer_loops[index];
  }

  bool reads_superchip(unsigned address) const {
    return (address & 0x1F80) == 0x1080 && cartridge_->has_superchip();
  }
  const Ram& superchip() const { return superchip_; }

  std::uint8_t read(unsigned address, std::int64_t cycle);
  void write(unsigned address, std::uint8_t value);

  void list(FieldList fields);
  const char* fault() const;
  void refresh();

 private:
  unsigned offset_of(unsigned address) const {
    return offsets_[address / kSliceSize % offsets_.size()] + address % kSliceSize;
  }
  void select_bank(unsigned bank);
  void touch(unsigned place);

  const std::uint8_t* rom_;
  const std::uint8_t* bank_ = nullptr;
  const Decoded* code_;
  unsigned plain_begin_, plain_size_;
  // Where each kilobyte of addresses is in the ROM. FE tells them apart by bit 13 too.
  std::array<std::uint16_t, 16> offsets_{};

  const Cartridge* cartridge_;
  // The kilobyte of ROM at each quarter of the cartridge's addresses.
  std::array<std::uint8_t, 4> slices_{};
  Ram superchip_{};
  Dpc dpc_;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
