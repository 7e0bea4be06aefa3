// Where each of a compiled program's outputs is found in one lifted env.
#pragma once

#include <optional>
#include <vector>

#include "bindings/compiled/buffer.hpp"
#include "bindings/single/slot.hpp"

namespace envbatch::compiled {

class ChainOutputs {
 public:
  // With the GIL. Gives nothing if only Python can report them. See steps_of_group for the lists.
  static std::optional<ChainOutputs> of(const PythonSlot& slot, const py::list& parts,
                                        const py::list& infos);

  std::size_t size() const { return parts_.size() + 2 * infos_.size(); }
  bool fit(Buffers outputs, std::size_t rows) const;
  // Those of the chain's last call. `observation` has the layer's form.
  void write(const single::Chain& chain, const std::byte* observation, Buffers outputs,
             std::size_t row) const;

 private:
  struct Part {
    Type type;
    std::size_t offset, count;
  };
  struct Reported {
    // After a reset and after a step.
    std::array<std::optional<InfoEntry::Place>, 2> places;
    // Or else it is about the episodes that this layer has seen.
    const single::Layer* recorder = nullptr;
    char statistic = 0;
  };

  bool find_parts(const single::Form& form, const py::list& parts);
  static bool write_info(const Reported& wanted, const single::Chain& chain, const Buffer& values,
                         std::size_t first, std::size_t count);

  std::vector<Part> parts_;
  std::vector<Reported> infos_;
};

}  // namespace envbatch::compiled
