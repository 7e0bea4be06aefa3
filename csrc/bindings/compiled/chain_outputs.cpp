#include "bindings/compiled/chain_outputs.hpp"

#include <pybind11/stl.h>

#include <cstring>

namespace envbatch::compiled {

std::optional<ChainOutputs> ChainOutputs::of(const PythonSlot& slot, const py::list& parts,
                                             const py::list& infos) {
  ChainOutputs outputs;
  if (!outputs.find_parts(slot.layer->form(), parts)) return {};

  std::vector<std::pair<py::object, const single::Layer*>> recorders;
  for (const single::Slot* each = &slot; each; each = each->inner.get()) {
    const py::object link = static_cast<const PythonSlot*>(each)->link();
    if (!py::hasattr(link, "note_episode")) continue;
    if (!py::hasattr(link, "info_key")) return {};
    recorders.emplace_back(link.attr("info_key")(), each->layer.get());
  }
  for (const py::handle each : infos) {
    const auto path = each.cast<py::tuple>();
    Reported& wanted = outputs.infos_.emplace_back();
    for (std::size_t call = 0; call < wanted.places.size(); ++call) {
      wanted.places[call] = InfoEntry::find(slot.python_chain().info_entries[call], path);
    }
    for (const auto& [key, layer] : recorders) {
      if (path.size() != 2 || !key.equal(path[0])) continue;
      wanted.recorder = layer;
      wanted.statistic = py::str(path[1]).cast<std::string>()[0];
    }
  }
  return outputs;
}

bool ChainOutputs::find_parts(const single::Form& form, const py::list& parts) {
  using single::Form;
  for (const py::handle each : parts) {
    const auto [key, example] = each.cast<std::pair<py::object, py::array>>();
    const Form wanted = form_of(example);
    std::optional<Part> part;
    if (form.look == Form::kDict) {
      std::size_t offset = 0;
      for (const Column& entry : form.entries) {
        const std::size_t count = entry.row_bytes() / entry.type.bytes;
        if (key.equal(py::str(entry.name))) part = Part{entry.type, offset, count};
        offset += entry.row_bytes();
      }
    } else if (form.look == Form::kTuple && parts.size() == form.count()) {
      part = Part{form.type, parts_.size() * form.type.bytes, 1};
    } else if (form.look != Form::kTuple && key.is_none()) {
      part = Part{form.type, 0, form.count()};
    }
    if (!part || !is_same(part->type, wanted.type)) return false;
    parts_.push_back(*part);
  }
  return true;
}

bool ChainOutputs::fit(Buffers outputs, std::size_t rows) const {
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    const Part& part = parts_[index];
    if (!outputs[index].takes(part.type) || outputs[index].count != rows * part.count) return false;
  }
  for (std::size_t index = parts_.size(); index < size(); index += 2) {
    if (!outputs[index + 1].holds<bool>() || outputs[index + 1].count != rows) return false;
  }
  return true;
}

void ChainOutputs::write(const single::Chain& chain, const std::byte* observation, Buffers outputs,
                         std::size_t row) const {
  std::size_t index = 0;
  for (const Part& part : parts_) {
    const std::byte* values = observation + part.offset;
    // The entries of a mixed dictionary are packed, and so may not be aligned.
    std::optional<single::Scratch> aligned;
    if (reinterpret_cast<std::uintptr_t>(values) % part.type.bytes != 0) {
      const std::size_t bytes = part.count * part.type.bytes;
      values = static_cast<std::byte*>(std::memcpy(aligned.emplace(bytes).as(), values, bytes));
    }
    outputs[index++].write(row * part.count, part.type, values, part.count);
  }
  for (const Reported& wanted : infos_) {
    const Buffer &values = outputs[index++], &mask = outputs[index++];
    const std::size_t count = values.count / mask.count, bytes = count * values.type.bytes;
    const bool is_reported = write_info(wanted, chain, values, row * count, count);
    if (!is_reported) std::memset(static_cast<std::byte*>(values.data) + row * bytes, 0, bytes);
    static_cast<bool*>(mask.data)[row] = is_reported;
  }
}

bool ChainOutputs::write_info(const Reported& wanted, const single::Chain& chain,
                              const Buffer& values, std::size_t first, std::size_t count) {
  const single::Info& info = chain.info;
  if (wanted.recorder) {
    // The earlier episodes wait here too, until Python takes them.
    auto episode = chain.episodes.rbegin();
    for (; episode != chain.episodes.rend() && episode->info.serial == info.serial; ++episode) {
      if (episode->seen_by != wanted.recorder || count != 1) continue;
      const double value = wanted.statistic == 'r'   ? episode->total.value
                           : wanted.statistic == 'l' ? episode->length
                                                     : episode->seconds;
      values.write_numbers(first, &value, 1);
      return true;
    }
    return false;
  }
  if (info.source == single::Info::kNothing) return false;
  const std::optional<InfoEntry::Place>& place = wanted.places[info.source == single::Info::kStep];
  if (!place || place->count != count || place->offset + count > info.values.size()) return false;
  const double* found = info.values.data() + place->offset;
  if (!place->choices.empty()) found = &place->choices.at(static_cast<std::size_t>(*found));
  if (!place->choices.empty() && std::isnan(*found) && values.type.kind != 'f') return false;
  values.write_numbers(first, found, count);
  return true;
}

}  // namespace envbatch::compiled
