#include "bindings/pool.hpp"

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bindings/arrays.hpp"
#include "bindings/compiled/pool_steps.hpp"
#include "bindings/gil.hpp"
#include "bindings/setup.hpp"
#include "core/guarded_pool.hpp"
#include "families/catalog.hpp"

namespace envbatch {
namespace {

using Ids = std::optional<Array<EnvId>>;
using SeedArrays = std::optional<std::pair<Array<std::uint32_t>, Array<std::uint8_t>>>;

std::unique_ptr<Pool> make_pool(const std::string& kind, std::size_t size, const Tables& tables,
                                const Blobs& blobs, const Loans& loans,
                                const std::string& instruction_set, bool exact, EpisodeRules rules,
                                std::size_t threads) {
  require(size > 0 && size <= std::numeric_limits<std::int32_t>::max(), "size is out of range");
  require(threads > 0 && rules.time_limit > 0, "threads and time_limit must be positive");
  Setup setup = setup_of(size, exact, tables, blobs, loans);
  setup.instruction_set = instruction_set;
  return std::make_unique<Pool>(make_envs(kind, instruction_set, setup), size, rules, threads);
}

py::tuple describe(const Column& column, bool is_list = false) {
  const py::tuple shape =
      is_list ? py::tuple(py::make_tuple(-1)) : py::tuple(py::cast(column.shape));
  return py::make_tuple(column.name, dtype_of(column.type), shape);
}

py::list describe(const std::vector<Column>& columns) {
  py::list described;
  for (const Column& column : columns) described.append(describe(column));
  return described;
}

py::tuple describe(const AboutEnvs& about) {
  // A plugin's message may be in any encoding.
  return py::make_tuple(about.first, about.count, py::bytes(about.before), py::bytes(about.after));
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 sets this signature
void raise_in_python(std::exception_ptr thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const EngineError& error) {
    const py::object worded =
        py::module_::import("envbatch._vector.errors")
            .attr("of_the_engine")(static_cast<int>(error.cause()), *describe(error.about()));
    py::set_error(py::type::of(worded), worded);
  }
}

// An array of objects, each an env's list as an array.
py::array read_lists(const Field& field, EnvSet envs) {
  py::array lists = py::module_::import("numpy").attr("empty")(envs.size(), "O");
  for (std::size_t row = 0; row < envs.size(); ++row) {
    const std::string_view bytes = field.list->bytes(field.of(envs[row]));
    py::array values(dtype_of(field.column.type),
                     std::vector{bytes.size() / field.column.row_bytes()});
    bytes.copy(static_cast<char*>(values.mutable_data()), bytes.size());
    lists[py::int_(row)] = values;
  }
  return lists;
}

Assignment assignment_of(const Field& field, const py::array& rows, std::size_t count) {
  const Column& column = field.column;
  const py::dtype dtype = dtype_of(column.type);
  if (!field.list) {
    const bool one_for_all = static_cast<std::size_t>(rows.nbytes()) == column.row_bytes();
    require_layout(rows, column, dtype, one_for_all ? 1 : count);
    return {column.name, static_cast<const std::byte*>(rows.data()),
            one_for_all ? 0 : column.row_bytes()};
  }
  Assignment assignment{column.name, nullptr, 0};
  for (const py::handle each : rows) {
    const auto values = each.cast<py::array>();
    require_layout(values, column, dtype, values.size());
    assignment.lists.emplace_back(static_cast<const char*>(values.data()), values.nbytes());
  }
  require(assignment.lists.size() == 1 || assignment.lists.size() == count,
          "wrong number of lists");
  return assignment;
}

Column column_of_actions(ActionSpace space) {
  if (space.is_discrete()) return column<std::int64_t>("actions");
  return (space.is_wide ? column<double> : column<float>)("actions", {space.width});
}

class PythonPool {
 public:
  PythonPool(std::unique_ptr<Pool> pool, bool copy, py::object lender)
      : size_(pool->batch().size()),
        description_(pool->batch().description()),
        action_(column_of_actions(description_.action)),
        action_dtype_(dtype_of(action_.type)),
        id_source_(column<std::int32_t>("env_id"), copy),
        results_(pool->batch().columns().size()),
        lender_(std::move(lender)),
        pool_(std::move(pool)) {
    for (const Column& column : pool_.lease()->batch().columns())
      sources_.emplace_back(column, copy);
  }

  const Description& description() const { return description_; }

  void seed(const SeedArrays& seed_arrays) {
    const auto pool = pool_.lease();
    const Seeds seeds = seeds_of(seed_arrays);
    without_gil([&] { pool->seed(seeds); });
  }

  py::tuple reset(const SeedArrays& seed_arrays, const std::vector<double>& options,
                  const std::optional<Array<std::uint8_t>>& mask) {
    const auto pool = pool_.lease();
    const Seeds seeds = seeds_of(seed_arrays);
    require_options(options);
    require(!mask || static_cast<std::size_t>(mask->size()) == size_,
            "the mask has the wrong size");
    const std::uint8_t* chosen = mask ? mask->data() : nullptr;
    py::tuple arrays = result_arrays(size_, py::tuple());
    without_gil([&] { pool->reset(seeds, chosen, options.data(), results_.data()), ++moves_; });
    return arrays;
  }

  py::tuple step(const py::array& actions, const py::tuple& out) {
    const auto pool = pool_.lease();
    require_layout(actions, action_, action_dtype_, size_);
    const void* rows = actions.data();
    py::tuple arrays = result_arrays(size_, out);
    without_gil([&] { pool->step(rows, results_.data()), ++moves_; });
    return arrays;
  }

  void async_reset(const SeedArrays& seed_arrays, const std::vector<double>& options) {
    const auto pool = pool_.lease();
    const Seeds seeds = seeds_of(seed_arrays);
    require_options(options);
    without_gil([&] { pool->async_reset(seeds, options.data()), ++moves_; });
  }

  void send(const py::array& actions, const Ids& ids) {
    const auto pool = pool_.lease();
    const EnvSet envs = distinct_envs_of(ids);
    require_layout(actions, action_, action_dtype_, envs.size());
    const void* rows = actions.data();
    without_gil([&] { pool->send(envs, rows), ++moves_; });
  }

  py::tuple recv(std::size_t most) {
    const auto pool = pool_.lease();
    const std::size_t count = std::min(most, pool->in_flight());
    py::array ids = id_source_.take(count);
    auto* id_rows = static_cast<EnvId*>(ids.mutable_data());
    py::tuple arrays = result_arrays(count, py::tuple());
    without_gil([&] { pool->recv(count, id_rows, results_.data()); });
    return py::make_tuple(ids, arrays);
  }

  py::list fields() {
    py::list described;
    for (const Field& field : pool_.lease()->fields()) {
      described.append(describe(field.column, field.list != nullptr));
    }
    return described;
  }

  py::dict read(const std::vector<std::string>& names, const Ids& ids) {
    const auto pool = pool_.lease();
    const EnvSet envs = envs_of(ids);
    without_gil([&] { pool->settle(envs); });
    const std::vector<Field> fields = pool->fields();
    py::dict values;
    for (const std::string& name : names) {
      const Field& field = find_field(fields, name);
      if (field.list) {
        values[py::str(name)] = read_lists(field, envs);
        continue;
      }
      std::vector<std::size_t> shape = field.column.shape;
      shape.insert(shape.begin(), envs.size());
      py::array rows(dtype_of(field.column.type), shape);
      read_field(field, envs, static_cast<std::byte*>(rows.mutable_data()));
      values[py::str(name)] = rows;
    }
    return values;
  }

  py::array view(const std::string& name, const Ids& ids) {
    const auto pool = pool_.lease();
    const EnvSet envs = envs_of(ids);
    const std::vector<Column>& views = description_.views;
    const auto column = std::find_if(views.begin(), views.end(),
                                     [&](const Column& each) { return each.name == name; });
    require(column != views.end(), "there is no such view");
    std::vector<std::size_t> shape = column->shape;
    shape.insert(shape.begin(), envs.size());
    py::array rows(dtype_of(column->type), shape);
    auto* first_row = static_cast<std::byte*>(rows.mutable_data());
    without_gil([&] { pool->view(column - views.begin(), envs, first_row); });
    return rows;
  }

  void write(const std::map<std::string, py::array>& values, const Ids& ids) {
    const auto pool = pool_.lease();
    const EnvSet envs = distinct_envs_of(ids);
    const std::vector<Field> fields = pool->fields();
    std::vector<Assignment> assignments;
    assignments.reserve(values.size());
    for (const auto& [name, rows] : values) {
      assignments.push_back(assignment_of(find_field(fields, name), rows, envs.size()));
    }
    without_gil([&] { pool->write(envs, assignments); });
  }

  py::list take_warnings() {
    py::list warnings;
    for (const AboutEnvs& each : pool_.lease()->take_warnings()) warnings.append(describe(each));
    return warnings;
  }

  py::list columns() { return describe(pool_.lease()->batch().columns()); }
  std::uint64_t moves() const { return moves_; }

  std::shared_ptr<compiled::NativeSteps> native_steps() {
    return compiled::steps_of(pool_, moves_, py::cast(this));
  }

  void close() {
    pool_.close();
    sources_.clear();
    lender_ = py::none();
  }

 private:
  void require_options(const std::vector<double>& options) const {
    require(options.size() == description_.reset_options.size(), "wrong number of reset options");
  }

  Seeds seeds_of(const SeedArrays& arrays) const {
    if (!arrays) return {};
    const auto& [words, given] = *arrays;
    require(static_cast<std::size_t>(given.size()) == size_, "the seeds have the wrong size");
    return {words.data(), static_cast<std::size_t>(words.size()) / size_, given.data()};
  }

  // A copy, because another Python thread could change the array after it has been checked.
  EnvSet envs_of(const Ids& ids) {
    if (!ids) return EnvSet::range(0, size_);
    ids_.assign(ids->data(), ids->data() + ids->size());
    for (const EnvId env : ids_) require(env < size_, "an env id is out of range");
    return EnvSet::list(ids_.data(), ids_.size()).simplified();
  }

  EnvSet distinct_envs_of(const Ids& ids) {
    const EnvSet envs = envs_of(ids);
    if (envs.is_range()) return envs;
    seen_.resize(size_);
    std::optional<std::size_t> repeated;
    envs.for_each([&](std::size_t env) {
      if (std::exchange(seen_[env], true)) repeated = env;
    });
    envs.for_each([&](std::size_t env) { seen_[env] = false; });
    if (!repeated) return envs;
    throw EngineError(EngineError::kNamedTwice, AboutEnvs::one(*repeated));
  }

  // The caller's arrays for the first columns and ours for the rest; points results_ at them.
  py::tuple result_arrays(std::size_t rows, const py::tuple& out) {
    py::tuple arrays(sources_.size());
    for (std::size_t index = 0; index < sources_.size(); ++index) {
      ArraySource& source = sources_[index];
      const bool given = index < out.size();
      require(!given || py::isinstance<py::array>(out[index]), "out must hold NumPy arrays");
      py::array array = given ? py::array(out[index]) : source.take(rows);
      if (given) require_layout(array, source.column(), source.dtype(), rows);
      results_[index] = array.mutable_data();
      PyTuple_SET_ITEM(arrays.ptr(), index, array.release().ptr());
    }
    return arrays;
  }

  const std::size_t size_;
  const Description description_;
  const Column action_;
  const py::dtype action_dtype_;
  std::vector<ArraySource> sources_;
  ArraySource id_source_;
  std::vector<void*> results_;
  std::vector<EnvId> ids_;
  std::vector<std::uint8_t> seen_;
  // Its resets and steps. Only the holder of the lease changes it.
  std::uint64_t moves_ = 0;
  // Before the pool, whose threads may use its memory until they have stopped.
  py::object lender_;
  GuardedPool pool_;
};

}  // namespace

void bind_pool(py::module_& module) {
  using namespace pybind11::literals;

  py::register_local_exception_translator(raise_in_python);
  py::register_local_exception<InvalidAction>(module, "InvalidAction", PyExc_ValueError);

  py::class_<PythonPool>(module, "Pool")
      .def(py::init([](const std::string& kind, std::size_t size, const Tables& tables,
                       const std::string& instruction_set, bool exact, const std::string& autoreset,
                       std::int64_t time_limit, std::size_t threads, bool copy, const Blobs& blobs,
                       const Loans& loans, py::object lender) {
             const std::map<std::string, Autoreset> modes{{"NextStep", Autoreset::kNextStep},
                                                          {"SameStep", Autoreset::kSameStep},
                                                          {"Disabled", Autoreset::kDisabled}};
             const EpisodeRules rules{modes.at(autoreset), time_limit};
             return std::make_unique<PythonPool>(make_pool(kind, size, tables, blobs, loans,
                                                           instruction_set, exact, rules, threads),
                                                 copy, std::move(lender));
           }),
           "kind"_a, "size"_a, py::kw_only(), "tables"_a, "instruction_set"_a, "exact"_a,
           "autoreset"_a, "time_limit"_a, "threads"_a, "copy"_a, "blobs"_a = Blobs{},
           "loans"_a = Loans{}, "lender"_a = py::none())
      .def_property_readonly(
          "observations",
          [](const PythonPool& pool) { return describe(pool.description().observations); })
      .def_property_readonly(
          "infos", [](const PythonPool& pool) { return describe(pool.description().infos); })
      .def_property_readonly("reset_options",
                             [](const PythonPool& pool) {
                               py::dict defaults;
                               for (const ResetOption& option : pool.description().reset_options) {
                                 defaults[option.name] = option.default_value;
                               }
                               return defaults;
                             })
      .def("seed", &PythonPool::seed, "seeds"_a)
      .def("reset", &PythonPool::reset, "seeds"_a, "options"_a, "mask"_a)
      .def("step", &PythonPool::step, "actions"_a, "out"_a)
      .def("async_reset", &PythonPool::async_reset, "seeds"_a, "options"_a)
      .def("send", &PythonPool::send, "actions"_a, "env_ids"_a)
      .def("recv", &PythonPool::recv, "most"_a)
      .def("fields", &PythonPool::fields)
      .def("read", &PythonPool::read, "names"_a, "env_ids"_a)
      .def("view", &PythonPool::view, "name"_a, "env_ids"_a)
      .def("write", &PythonPool::write, "values"_a, "env_ids"_a)
      .def("take_warnings", &PythonPool::take_warnings)
      .def("columns", &PythonPool::columns)
      .def_property_readonly("moves", &PythonPool::moves)
      .def("native_steps", &PythonPool::native_steps)
      .def("close", &PythonPool::close);
}

}  // namespace envbatch
