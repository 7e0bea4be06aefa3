#include "sim/atari2600/console.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// The reference cuts a frame off here, and goes on with it the next time.
constexpr int kMaxFrameInstructions = 25000;

Console::Console(const Cartridge& cartridge, const Properties& properties)
    : properties_(properties), board_(cartridge, properties.display) {}

void Console::set_properties(const Properties& properties) {
  board_.bus.tia.set_display(properties.display);
  properties_ = properties;
}

void Console::reset(const ResetDraws& draws) {
  board_.bus.riot.reset(draws.timer);
  board_.bus.ports.reset();
  board_.bus.tia.reset();
  board_.bus.mapper.reset(draws.superchip);
  cpu_.reset(board_.bus);
}

void Console::run_frame(const Inputs& inputs, bool seen) {
  if (board_.bus.tia.is_between_frames()) {
    // The line in progress becomes line 0.
    const std::int64_t cycles = cpu_.cycle / kLineCycles * kLineCycles;
    cpu_.cycle -= cycles;
    board_.bus.riot.rebase(cycles);
    board_.bus.mapper.rebase(cycles);
    board_.bus.ports.start_frame(cycles, cpu_.cycle);
    board_.bus.tia.start_frame(cycles, seen);
  }
  board_.bus.ports.connect(inputs, properties_.controllers);
  cpu_.run(board_, kMaxFrameInstructions);
  board_.bus.tia.pause(cpu_.cycle);
}

void Console::list(FieldList fields) {
  cpu_.list(fields);
  board_.bus.riot.list(fields);
  board_.bus.ports.list(fields);
  board_.bus.mapper.list(fields);
  board_.bus.tia.list(fields);
}

const char* Console::fault() const {
  for (const char* fault : {cpu_.fault(), board_.bus.riot.fault(), board_.bus.ports.fault(),
                            board_.bus.mapper.fault(), board_.bus.tia.fault()}) {
    if (fault) return fault;
  }
  return nullptr;
}

void Console::refresh() {
  board_.bus.mapper.refresh();
  board_.bus.tia.refresh();
}

}  // namespace envbatch::ENVBATCH_ISA::atari
