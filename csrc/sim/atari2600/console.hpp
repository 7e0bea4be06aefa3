// An Atari 2600 that behaves as the Arcade Learning Environment's does, frame for frame.
#pragma once

#include <array>
#include <cstdint>

#include "core/field.hpp"
#include "sim/atari2600/board.hpp"
#include "sim/atari2600/cartridge.hpp"
#include "sim/atari2600/cpu.hpp"
#include "sim/atari2600/display.hpp"
#include "sim/atari2600/ports.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// What a game needs around its cartridge.
struct Properties {
  Display display;
  std::array<Controller, 2> controllers{};  // left port first
};

// What a reset leaves to chance.
struct ResetDraws {
  std::uint8_t timer = 0;  // the value that the timer starts from
  Ram superchip{};         // ignored unless the cartridge has one
};

// A copy is an independent console in the same state, which shares the cartridge.
class Console {
 public:
  // `cartridge` must outlive the console and its copies. RAM starts as zeros. Reset comes next.
  Console(const Cartridge& cartridge, const Properties& properties);

  // For after the television format has been detected. Reset comes next.
  void set_properties(const Properties& properties);
  const Properties& properties() const { return properties_; }

  // Keeps RAM, the DPC's registers and the fact that a frame was cut off.
  void reset(const ResetDraws& draws);

  // `seen` says whether screen() is likely to be called after this frame. Only speed depends on it.
  void run_frame(const Inputs& inputs, bool seen);

  Ram& ram() { return board_.bus.riot.ram; }
  const Ram& ram() const { return board_.bus.riot.ram; }
  // Zeros unless the cartridge has one.
  const Ram& superchip() const { return board_.bus.mapper.superchip(); }

  // Palette indices, kScreenWidth for each of the display's rows. Valid until the console changes.
  const std::uint8_t* screen() { return board_.bus.tia.screen(); }

  // Snapshots. Call settle() before reading the fields. After writing them call fault(), which says
  // why they are unsafe or gives null, and if they are safe, refresh().
  void list(FieldList fields);
  void settle() { board_.bus.tia.settle(); }
  const char* fault() const;
  void refresh();

 private:
  Properties properties_;
  Cpu cpu_;
  Board board_;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
