#include "sim/atari2600/mapper.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

Mapper::Mapper(const Cartridge& cartridge)
    : rom_(cartridge.rom()),
      code_(cartridge.program().code.data()),
      plain_begin_(0x1000 + cartridge.scheme().plain_begin),
      plain_size_(cartridge.scheme().plain_end - cartridge.scheme().plain_begin),
      cartridge_(&cartridge) {
  reset({});
}

void Mapper::reset(const Ram& superchip) {
  if (cartridge_->has_superchip()) superchip_ = superchip;
  dpc_.reset();
  select_bank(cartridge_->scheme().start_bank);
}

std::uint8_t Mapper::read(unsigned address, std::int64_t cycle) {
  const unsigned place = address % kBankSize;
  if (cartridge_->type() == CartridgeType::kDPC) {
    dpc_.shift_random();
    if (place < 0x40) return dpc_.read(place, cycle, rom_ + 2 * kBankSize);
  } else if (reads_superchip(address)) {
    return superchip_[place % 0x80];
  }
  touch(place);
  return rom_at(address);
}

void Mapper::write(unsigned address, std::uint8_t value) {
  const unsigned place = address % kBankSize;
  if (cartridge_->type() == CartridgeType::kDPC) {
    dpc_.shift_random();
    if (place / 0x40 == 1) dpc_.write(place, value);
  } else if (cartridge_->has_superchip() && place < 0x80) {
    superchip_[place] = value;
  }
  touch(place);
}

void Mapper::touch(unsigned place) {
  const unsigned hotspot = place - cartridge_->scheme().first_hotspot;
  if (hotspot >= cartridge_->scheme().hotspots) return;
  if (cartridge_->type() != CartridgeType::kE0) return select_bank(hotspot);
  slices_[hotspot / 8] = hotspot % 8;
  refresh();
}

void Mapper::select_bank(unsigned bank) {
  for (unsigned quarter = 0; quarter < 4; ++quarter) slices_[quarter] = 4 * bank + quarter;
  refresh();
}

void Mapper::list(FieldList fields) {
  fields.add("rom_slices", slices_);
  fields.add("superchip_ram", superchip_);
  dpc_.list(fields);
}

const char* Mapper::fault() const {
  const CartridgeType type = cartridge_->type();
  for (unsigned quarter = 0; quarter < 4; ++quarter) {
    const unsigned slice = slices_[quarter];
    const bool fits = type == CartridgeType::kE0   ? quarter < 3 || slice == 7
                      : type == CartridgeType::kFE ? slice == quarter
                                                   : slice == slices_[0] / 4 * 4 + quarter;
    if (!fits || slice / 4 >= cartridge_->scheme().banks) return "the cartridge has no such bank";
  }
  return dpc_.fault();
}

void Mapper::refresh() {
  bank_ = rom_ + slices_[0] * kSliceSize;
  const unsigned other_half = cartridge_->type() == CartridgeType::kFE ? kBankSize : 0;
  for (unsigned quarter = 0; quarter < 4; ++quarter) {
    offsets_[4 + quarter] = slices_[quarter] * kSliceSize + other_half;
    offsets_[12 + quarter] = slices_[quarter] * kSliceSize;
  }
}

}  // namespace envbatch::ENVBATCH_ISA::atari
