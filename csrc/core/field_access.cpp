#include "core/field_access.hpp"

#include <cstring>
#include <stdexcept>

namespace envbatch {
namespace {

// Whether the envs can go on sharing one value of this field after the assignment.
bool stays_shared(const Field& field, const Assignment& assignment, EnvSet envs, bool to_all) {
  const std::byte* shared = to_all ? assignment.rows : field.first;
  for (std::size_t index = 0; index < envs.size(); ++index) {
    const std::byte* row = assignment.rows + index * assignment.stride;
    if (std::memcmp(row, shared, field.column.row_bytes()) != 0) return false;
  }
  return true;
}

// A shared field holds one value, however many envs are written.
EnvSet holders(const Field& field, EnvSet envs) { return field.stride ? envs : envs.slice(0, 1); }

void write_field(const Field& field, EnvSet envs, const Assignment& values) {
  const std::size_t bytes = field.column.row_bytes();
  for (std::size_t index = 0; index < envs.size(); ++index) {
    std::byte* const place = field.of(envs[index]);
    if (field.list) {
      field.list->assign(place, values.lists[index % values.lists.size()]);
    } else {
      std::memcpy(place, values.rows + index * values.stride, bytes);
    }
  }
}

// One assignment, with all the memory that it needs to be made and to be undone.
class Change {
 public:
  Change(const Field& field, EnvSet envs, const Assignment& values)
      : field_(field), envs_(holders(field, envs)), values_(values) {
    if (field.list) {
      for (std::size_t index = 0; index < envs_.size(); ++index) {
        old_.lists.emplace_back(field.list->bytes(field.of(envs_[index])));
        field.list->reserve(field.of(envs_[index]),
                            values.lists[index % values.lists.size()].size());
      }
      return;
    }
    old_.stride = field.column.row_bytes();
    old_rows_.resize(envs_.size() * old_.stride);
    old_.rows = old_rows_.data();
    read_field(field, envs_, old_rows_.data());
  }

  void make() const { write_field(field_, envs_, values_); }
  void undo() const { write_field(field_, envs_, old_); }

 private:
  const Field& field_;
  EnvSet envs_;
  const Assignment& values_;
  std::vector<std::byte> old_rows_;
  Assignment old_{};
};

}  // namespace

const Field& find_field(const std::vector<Field>& fields, const std::string& name) {
  for (const Field& field : fields) {
    if (field.column.name == name) return field;
  }
  throw std::invalid_argument("there is no field named " + name);
}

void read_field(const Field& field, EnvSet envs, std::byte* rows) {
  const std::size_t bytes = field.column.row_bytes();
  for (std::size_t index = 0; index < envs.size(); ++index) {
    std::memcpy(rows + index * bytes, field.of(envs[index]), bytes);
  }
}

void write_fields(Batch& batch, EnvSet envs, const std::vector<Assignment>& assignments) {
  std::vector<Field> fields = batch.fields();
  for (const Assignment& assignment : assignments) {
    const Field& field = find_field(fields, assignment.field);
    if (field.stride == 0 && !stays_shared(field, assignment, envs, envs.size() == batch.size())) {
      batch.unshare();
      fields = batch.fields();
    }
  }

  // Everything that can fail for lack of memory comes before the first write.
  std::vector<Change> changes;
  changes.reserve(assignments.size());
  for (const Assignment& assignment : assignments) {
    changes.emplace_back(find_field(fields, assignment.field), envs, assignment);
  }
  for (const Change& change : changes) change.make();

  envs.for_each([&](std::size_t env) {
    const char* fault = batch.fault(env);
    if (!fault) return;
    for (const Change& change : changes) change.undo();
    throw EngineError(EngineError::kUnfitState,
                      AboutEnvs::one(env, std::string(" cannot take this state: ") + fault));
  });
  envs.for_each([&](std::size_t env) { batch.refresh(env); });
}

}  // namespace envbatch
