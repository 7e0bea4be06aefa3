// Checks the arrays of a batch of steps, and hands them to a replay's writer.
#pragma once

#include <utility>
#include <vector>

#include "bindings/replay_arrays.hpp"
#include "replay/writer.hpp"

namespace envbatch::replay {

class Intake {
 public:
  // The dtype and the shape of a row of each array.
  using Formats = std::vector<std::pair<py::dtype, std::vector<py::ssize_t>>>;

  Intake(Chains& chains, std::vector<Field>& fields, std::uint8_t padding, RowNumber* tails,
         std::size_t envs)
      : fields_(fields), writer_(chains, fields, padding, tails, envs) {}

  // Must follow any change to the fields, of which the first few are observations.
  void expect(const Formats& formats, std::size_t observation_fields);
  void forget_formats() { formats_.clear(); }

  // `arrays` are the env ids, the four marks, the observations, and a value for every field.
  // Does nothing and returns false unless each has just the format that is expected.
  bool add(const py::list& arrays);

 private:
  const std::vector<Field>& fields_;
  Writer writer_;
  Formats formats_;
  std::size_t observation_fields_ = 0;
  // The next observations of the last batch.
  std::vector<py::object> reached_;
};

}  // namespace envbatch::replay
