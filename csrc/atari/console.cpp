#include "atari/console.hpp"

#include <algorithm>

namespace envbatch::ENVBATCH_ISA::atari {

// The reference cuts a frame off here, and goes on with it the next time.
constexpr int kMaxFrameInstructions = 25000;

Console::Console(const Cartridge& cartridge, const Properties& properties)
    : properties_(properties), bus_(cartridge, properties.display) {}

void Console::set_properties(const Properties& properties) {
  bus_.tia.set_display(properties.display);
  properties_ = properties;
}

void Console::reset(const ResetDraws& draws) {
  bus_.riot.reset(draws.timer);
  bus_.ports.reset();
  bus_.tia.reset();
  bus_.mapper.reset(draws.superchip);
  cpu_.reset(bus_);
}

void Console::run_frame(const Inputs& inputs, bool seen) {
  bus_.ports.connect(inputs, properties_.controllers);
  if (bus_.tia.is_between_frames()) {
    // The line in progress becomes line 0.
    const std::int64_t cycles = cpu_.cycle / kLineCycles * kLineCycles;
    cpu_.cycle -= cycles;
    bus_.riot.rebase(cycles);
    bus_.mapper.rebase(cycles);
    bus_.ports.start_frame(cycles, cpu_.cycle);
    bus_.tia.start_frame(cycles, seen);
  }
  cpu_.run(bus_, kMaxFrameInstructions);
  bus_.tia.pause(cpu_.cycle);
}

int Console::lines() const { return std::min<std::int64_t>(cpu_.cycle / kLineCycles, 1 << 30); }

void Console::list(FieldList fields) {
  cpu_.list(fields);
  bus_.riot.list(fields);
  bus_.ports.list(fields);
  bus_.mapper.list(fields);
  bus_.tia.list(fields);
}

const char* Console::fault() const {
  for (const char* fault : {cpu_.fault(), bus_.riot.fault(), bus_.ports.fault(),
                            bus_.mapper.fault(), bus_.tia.fault()}) {
    if (fault) return fault;
  }
  return nullptr;
}

void Console::refresh() {
  bus_.mapper.refresh();
  bus_.tia.refresh();
}

}  // namespace envbatch::ENVBATCH_ISA::atari
