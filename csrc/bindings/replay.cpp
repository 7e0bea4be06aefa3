// Python holds a lock around each use of a store.
#include "bindings/replay.hpp"

#include <pybind11/stl.h>

#include <algorithm>
#include <limits>
#include <memory>
#include <optional>
#include <utility>

#include "bindings/arrays.hpp"
#include "bindings/gil.hpp"
#include "bindings/replay_arrays.hpp"
#include "bindings/replay_intake.hpp"
#include "core/platform.hpp"
#include "core/scheduler.hpp"
#include "replay/windows.hpp"

namespace envbatch::replay {
namespace {

Rows as_array(const std::vector<RowNumber>& rows) { return Rows(rows.size(), rows.data()); }

class Store {
 public:
  Store(Array<std::uint32_t> links, Array<std::uint8_t> marks, const Array<double>& rewards,
        Rows tails, int depth, std::uint8_t padding, std::size_t threads)
      : threads_(threads),
        capacity_(links.size()),
        forward_links_(capacity_),
        is_held_(capacity_),
        kept_{links, marks, rewards, tails},
        rewards_(values_of(rewards, capacity_)),
        tails_(tails.mutable_data()),
        envs_(tails.size()),
        chains_({links.mutable_data(), marks.mutable_data(), forward_links_.mutable_data(),
                 is_held_.mutable_data()},
                capacity_, depth),
        intake_(chains_, fields_, padding, tails_, envs_) {
    values_of(marks, capacity_);
    require(threads > 0 && depth > 0 && capacity_ > 0 && capacity_ >= envs_ &&
                capacity_ <= std::numeric_limits<std::uint32_t>::max(),
            "the capacity or the depth is out of range");
  }

  ~Store() { abandon_inherited_threads(); }

  Chains& chains() { return chains_; }

  // `arrays` is one array with a place for each slot or, with `chunk_rows`, one for each chunk.
  void add_field(std::vector<py::array> arrays, std::int64_t chunk_rows, bool is_observation,
                 std::size_t piece_bytes) {
    require(!arrays.empty() && arrays[0].ndim() > 0, "a field needs an array");
    const py::dtype dtype = arrays[0].dtype();
    Column row{"",
               {dtype.kind(), static_cast<std::size_t>(dtype.itemsize())},
               {arrays[0].shape() + 1, arrays[0].shape() + arrays[0].ndim()}};
    Field field;
    field.bytes = row.row_bytes();
    field.piece_bytes = piece_bytes ? piece_bytes : std::max<std::size_t>(field.bytes, 1);
    require(field.bytes % field.piece_bytes == 0, "a frame is not a whole number of pieces");
    if (chunk_rows > 0) {
      field.chunk_rows = chunk_rows;
      RowNumber first = chains_.begin();
      for (const py::array& array : arrays) {
        const RowNumber end = std::min((first / chunk_rows + 1) * chunk_rows, chains_.end());
        field.chunks.push_back({bytes_of(array, (end - first) * field.bytes), first});
        first = end;
      }
      require(first == chains_.end(), "a chunk is missing");
      is_mapped_ = true;
    } else {
      bytes_of(arrays[0], capacity_ * field.bytes);
      field.ring = static_cast<std::byte*>(arrays[0].mutable_data());
    }
    if (is_observation) {
      require(observation_fields_++ == fields_.size(), "observations must come first");
      row.shape.push_back(chains_.depth());
    }
    kept_.insert(kept_.end(), arrays.begin(), arrays.end());
    outputs_.emplace_back(Column{"", row.type, {row.row_bytes() / row.type.bytes}}, true);
    fields_.push_back(std::move(field));
    intake_.forget_formats();
  }

  void adopt(RowNumber begin, RowNumber end) {
    require(!is_mapped_, "mapped rows cannot change");
    without_gil([&] { chains_.adopt(begin, end); });
  }

  bool add(const py::list& arrays) {
    require(!is_mapped_, "mapped rows cannot change");
    return intake_.add(arrays);
  }

  void expect(const Intake::Formats& formats) { intake_.expect(formats, observation_fields_); }

  // With a gamma, a step is ready only once its return is known.
  Array<std::uint8_t> readiness(const Rows& starts, std::int64_t length, int boundary,
                                std::optional<double> gamma) {
    auto result = like<std::uint8_t>(starts);
    std::uint8_t* out = result.mutable_data();
    if (gamma) without_gil([&] { returns_.update(chains_, rewards_, *gamma); });
    each(starts, [&, all = starts.data(), size = static_cast<std::size_t>(starts.size())](
                     std::size_t index, RowNumber start) {
      if (index + kAhead < size && chains_.has(all[index + kAhead])) {
        chains_.prefetch(all[index + kAhead]);
        __builtin_prefetch(rewards_ + chains_.slot(all[index + kAhead]));
      }
      Readiness found = walk(chains_, start, {length, Boundary(boundary)}, [](RowNumber) {});
      if (gamma && found == Readiness::kReady && !returns_.knows(chains_, start)) {
        found = Readiness::kLater;
      }
      out[index] = static_cast<std::uint8_t>(found);
    });
    return result;
  }

  py::tuple transitions(const Rows& starts, std::int64_t n_step, double gamma) {
    Rows lasts = like<RowNumber>(starts);
    auto rewards = like<float>(starts), discounts = like<float>(starts);
    auto terminated = like<bool>(starts);
    each(starts, [&, last = lasts.mutable_data(), reward = rewards.mutable_data(),
                  discount = discounts.mutable_data(),
                  is_terminal = terminated.mutable_data()](std::size_t index, RowNumber start) {
      require(chains_.holds(start), "a step is not held");
      double sum = 0, factor = 1;
      walk(chains_, start, {n_step, Boundary::kShortens}, [&](RowNumber step) {
        sum += factor * rewards_[chains_.slot(step)];
        factor *= gamma;
        last[index] = step;
      });
      is_terminal[index] = chains_.is(last[index], kTerminal);
      reward[index] = static_cast<float>(sum);
      discount[index] = is_terminal[index] ? 0 : static_cast<float>(factor);
    });
    return py::make_tuple(lasts, rewards, discounts, terminated);
  }

  // A row of `n_step` for each transition, with NaN after the end of an episode.
  Array<float> step_rewards(const Rows& starts, py::ssize_t n_step) {
    require(n_step > 0, "a window needs a step");
    Array<float> result({starts.size(), n_step});
    std::fill_n(result.mutable_data(), result.size(), std::numeric_limits<float>::quiet_NaN());
    each(starts, [&, all = result.mutable_data()](std::size_t index, RowNumber start) {
      float* out = all + index * n_step;
      walk(chains_, start, {n_step, Boundary::kShortens},
           [&](RowNumber step) { *out++ = static_cast<float>(rewards_[chains_.slot(step)]); });
    });
    return result;
  }

  Array<float> returns(const Rows& steps, double gamma) {
    auto result = like<float>(steps);
    float* out = result.mutable_data();
    without_gil([&] { returns_.update(chains_, rewards_, gamma); });
    each(steps, [&](std::size_t index, RowNumber step) {
      require(chains_.has(step), "a step is not held");
      out[index] = returns_.of(chains_, step);
    });
    return result;
  }

  // The steps of each window, one window after another.
  Rows windows(const Rows& starts, std::int64_t length, int boundary) {
    std::vector<RowNumber> steps;
    each(starts, [&](std::size_t, RowNumber start) {
      walk(chains_, start, {length, Boundary(boundary)},
           [&](RowNumber step) { steps.push_back(step); });
    });
    return as_array(steps);
  }

  py::tuple boundaries(const Rows& steps) {
    auto firsts = like<bool>(steps), lasts = like<bool>(steps), terminals = like<bool>(steps);
    each(steps, [&, first = firsts.mutable_data(), last = lasts.mutable_data(),
                 terminal = terminals.mutable_data()](std::size_t index, RowNumber step) {
      require(chains_.holds(step), "a step is not held");
      first[index] = chains_.starts_episode(step);
      last[index] = chains_.ends_episode(step);
      terminal[index] = chains_.is(step, kTerminal);
    });
    return py::make_tuple(firsts, lasts, terminals);
  }

  py::array gather(std::size_t number, const Rows& steps) {
    require(number >= observation_fields_, "observations have their own gather");
    const Field& field = fields_.at(number);
    py::array result = outputs_[number].take(steps.size());
    auto* out = static_cast<std::byte*>(result.mutable_data());
    with_size(field.bytes,
              [&, all = steps.data(), count = static_cast<std::size_t>(steps.size())](auto size) {
                each(steps, [&](std::size_t index, RowNumber step) {
                  require(chains_.holds(step), "a step is not held");
                  if (index + kAhead < count && chains_.has(all[index + kAhead])) {
                    __builtin_prefetch(field.at(chains_, all[index + kAhead]));
                  }
                  std::memcpy(out + index * size, field.at(chains_, step), size);
                });
              });
    return result;
  }

  // The observations before `firsts` and after `lasts`. A pair is read together, as its stacks
  // share frames.
  py::tuple observations(std::size_t number, const Rows& firsts, const Rows& lasts) {
    require(number < observation_fields_ && lasts.size() <= firsts.size(), "no such observations");
    const Field& field = fields_[number];
    const std::size_t bytes = field.bytes * chains_.depth(), pairs = lasts.size();
    py::array before = outputs_[number].take(firsts.size()), after = outputs_[number].take(pairs);
    const RowNumber *first = firsts.data(), *last = lasts.data();
    auto* earlier = static_cast<std::byte*>(before.mutable_data());
    auto* later = static_cast<std::byte*>(after.mutable_data());
    without_gil([&, count = static_cast<std::size_t>(firsts.size())] {
      for (std::size_t index = 0; index < count; ++index) {
        require(chains_.holds(first[index]) && (index >= pairs || chains_.holds(last[index])),
                "a step is not held");
      }
      const double nanoseconds = kNanosecondsPerPair + kNanosecondsPerByte * 2 * bytes;
      scheduler().run(count, nanoseconds, [&](std::size_t index, std::size_t end) {
        for (; index < end; ++index) {
          if (const std::size_t ahead = index + kAhead; ahead < end) {
            __builtin_prefetch(field.at(chains_, chains_.before(first[ahead])));
            if (ahead < pairs) __builtin_prefetch(field.at(chains_, last[ahead]));
          }
          field.write_stack(chains_, chains_.source_of(first[index]), earlier + index * bytes);
          if (index < pairs) field.write_stack(chains_, last[index], later + index * bytes);
        }
      });
    });
    return py::make_tuple(before, after);
  }

  Rows take_fresh(std::int64_t length, int boundary, std::size_t count, Rows served) {
    values_of(served, envs_);
    std::vector<RowNumber> starts;
    without_gil([&, out = served.mutable_data()] {
      starts = replay::take_fresh(chains_, {length, Boundary(boundary)}, count, tails_, out, envs_);
    });
    return as_array(starts);
  }

  Rows episode_starts() {
    std::vector<RowNumber> starts;
    without_gil([&] { starts = replay::episode_starts(chains_); });
    return as_array(starts);
  }

  void release(const Rows& steps) {
    each(steps, [&](std::size_t, RowNumber step) {
      if (chains_.has(step)) chains_.release(step);
    });
  }

 private:
  template <class Work> static void each(const Rows& rows, const Work& work) {
    without_gil([&, values = rows.data(), size = static_cast<std::size_t>(rows.size())] {
      for (std::size_t index = 0; index < size; ++index) work(index, values[index]);
    });
  }

  // Memory is slower for one core than for several.
  Scheduler& scheduler() {
    abandon_inherited_threads();
    if (!scheduler_) scheduler_ = std::make_unique<Scheduler>(threads_);
    return *scheduler_;
  }

  // They stayed in the parent of a fork, where the scheduler's destructor would wait for them.
  void abandon_inherited_threads() {
    if (std::exchange(generation_, fork_generation()) == fork_generation()) return;
    static_cast<void>(scheduler_.release());
  }

  static constexpr double kNanosecondsPerPair = 20, kNanosecondsPerByte = 0.1;
  static constexpr std::size_t kAhead = 16;
  std::size_t threads_;
  unsigned generation_ = fork_generation();
  std::unique_ptr<Scheduler> scheduler_;
  std::size_t capacity_;
  Array<std::uint32_t> forward_links_;
  Array<std::uint8_t> is_held_;
  std::vector<py::object> kept_;
  const double* rewards_;
  RowNumber* tails_;
  std::size_t envs_;
  Chains chains_;
  std::vector<Field> fields_;
  Intake intake_;
  std::size_t observation_fields_ = 0;
  bool is_mapped_ = false;
  std::vector<ArraySource> outputs_;
  Returns returns_;
};

}  // namespace

void bind(py::module_& module) {
  py::class_<Store>(module, "Store")
      .def(py::init<Array<std::uint32_t>, Array<std::uint8_t>, Array<double>, Rows, int,
                    std::uint8_t, std::size_t>())
      .def_property_readonly("begin", [](Store& store) { return store.chains().begin(); })
      .def_property_readonly("end", [](Store& store) { return store.chains().end(); })
      .def_property_readonly("held", [](Store& store) { return store.chains().held(); })
      .def("add_field", &Store::add_field)
      .def("adopt", &Store::adopt)
      .def("expect", &Store::expect)
      .def("add", &Store::add)
      .def("readiness", &Store::readiness)
      .def("transitions", &Store::transitions)
      .def("step_rewards", &Store::step_rewards)
      .def("returns", &Store::returns)
      .def("windows", &Store::windows)
      .def("boundaries", &Store::boundaries)
      .def("gather", &Store::gather)
      .def("observations", &Store::observations)
      .def("take_fresh", &Store::take_fresh)
      .def("episode_starts", &Store::episode_starts)
      .def("release", &Store::release);
  bind_sum_tree(module);

  py::class_<MappedFile>(module, "MappedFile", py::buffer_protocol())
      .def(py::init<std::intptr_t, std::size_t>())
      .def_buffer([](const MappedFile& file) {
        return py::buffer_info(static_cast<const std::uint8_t*>(file.data()),
                               static_cast<py::ssize_t>(file.size()));
      });
}

}  // namespace envbatch::replay
