#include "sim/atari2600/beam_state.hpp"

#include <algorithm>

#include "sim/atari2600/display.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

void BeamState::list(FieldList fields) {
  fields.add("tia_registers", registers);
  fields.add("delayed_graphics", delayed);
  fields.add("object_positions", positions);
  fields.add("first_copy_hidden", first_copy_hidden);
  fields.add("playfield_reflected", playfield_reflected);
  fields.add("hmove_bar_pending", bar_pending);
  fields.add("colour_loss", colour_loss);
  fields.add("starfield", starfield);
  fields.add("star_step", star_step);
  fields.add("star_distorted", star_distorted);
  fields.add("collisions", collisions);
  fields.add("first_line", first_line);
  fields.add("beam_clock", clock);
  fields.add("hmove_cycle", hmove_cycle);
}

const char* BeamState::fault() const {
  for (unsigned address = 0; address < registers.size(); ++address) {
    if (registers[address] & ~visible_bits(address)) return "a TIA register has unused bits set";
  }
  if (*std::max_element(positions.begin(), positions.end()) >= kScreenWidth) {
    return "an object is off the line";
  }
  if ((first_copy_hidden[0] | first_copy_hidden[1] | playfield_reflected | bar_pending |
       colour_loss | starfield | star_distorted) > 1) {
    return "a TIA flag is neither 0 nor 1";
  }
  if (star_step > 3) return "the starfield has no such step";
  if (first_line < 0 || first_line > kMaxFirstLine) return "the screen cannot start on that line";
  if (clock < 0 || clock > 3 * 0xFFFF || hmove_cycle < -kLineCycles || hmove_cycle > 0xFFFF) {
    return "the beam is outside the frame";
  }
  return nullptr;
}

}  // namespace envbatch::ENVBATCH_ISA::atari
