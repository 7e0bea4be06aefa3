// Steps a list of single envs together: the native ones on threads, and the others through Python.
#pragma once

#include <pybind11/stl.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "bindings/arrays.hpp"
#include "bindings/gil.hpp"
#include "bindings/single/group_rows.hpp"
#include "bindings/single/slot.hpp"
#include "core/batch.hpp"
#include "core/platform.hpp"
#include "core/scheduler.hpp"
#include "single/teams.hpp"

namespace envbatch {

namespace compiled {
class GroupSteps;
}

class Group {
 public:
  // `observations` is None if their space is not a single array.
  Group(const py::object& player, const std::optional<py::array>& observations,
        const std::array<py::array, 4>& outcomes, const std::string& autoreset, ActionSpace actions,
        std::size_t threads, bool copy)
      : player_(player),
        rewards_(outcomes[0], true),
        terminated_(outcomes[1], true),
        truncated_(outcomes[2], true),
        has_ended_(outcomes[3], true),
        members_(outcomes[0].shape(0)),
        everyone_(members_.size()),
        autoreset_(autoreset == "NextStep"   ? Autoreset::kNextStep
                   : autoreset == "SameStep" ? Autoreset::kSameStep
                                             : Autoreset::kDisabled),
        actions_(actions),
        action_shape_{members_.size()},
        threads_(threads),
        scheduler_(std::make_unique<Scheduler>(threads)) {
    const std::vector<std::size_t> each{members_.size()};
    const NumpyTypes& types = NumpyTypes::get();
    for (std::size_t index = 0; index < outcomes.size(); ++index) {
      require(is_array_of(outcomes[index], index ? types.flag : types.float64, each),
              "the outcomes have the wrong dtype or size");
    }
    if (observations) {
      observations_.emplace(*observations, copy);
      require(observations->shape(0) == outcomes[0].shape(0), "there must be a row for each env");
    }
    if (!actions.is_discrete()) action_shape_.push_back(actions.width);
    std::iota(everyone_.begin(), everyone_.end(), 0);
  }

  ~Group() { abandon_threads_if_inherited(); }

  // Python sets it when any step is in order, and clears it to check each call itself.
  bool takes_steps = false;
  // If not, Python casts float64 actions first.
  bool takes_float64 = true;
  bool is_busy = false;
  // Those that `step` has taken.
  std::uint64_t plain_steps = 0;
  Claim* claim = nullptr;

  void end_claim() const {
    if (claim) claim->release();
  }

  // A whole step with Gymnasium's results, or None, with no env moved, if the call needs checking.
  py::object step(const py::list& envs, py::handle actions) {
    end_claim();
    if (!takes_steps || is_busy || is_inherited() || !observations_) return py::none();
    if (autoreset_ == Autoreset::kDisabled) {
      const bool* ended = &has_ended_.at<bool>(0);
      if (std::find(ended, ended + members_.size(), true) != ended + members_.size()) {
        return py::none();
      }
    }
    if (!read_packed_actions(actions)) return py::none();
    ++plain_steps;
    const Results results = play(envs, everyone_, actions, /*is_whole_step=*/true);

    bool has_infos = false;
    for (std::size_t row = 0; row < members_.size(); ++row) {
      PyObject* const info = PyList_GET_ITEM(results.infos.ptr(), row);
      has_infos |= !PyDict_Check(info) || PyDict_GET_SIZE(info) > 0;
    }
    py::object info = has_infos || results.finals
                          ? player_().attr(batch_name_)(results.infos, results.finals_or_none())
                          : py::dict();
    return py::make_tuple(observations_->result(), rewards_.result(), terminated_.result(),
                          truncated_.result(), std::move(info));
  }

  // Takes checked actions, one for each of the given envs. Gives their infos, and a dictionary with
  // the final observation and info of each row that has them, or None.
  py::tuple step_some(const py::list& envs, const std::vector<std::size_t>& ids,
                      const py::object& actions) {
    end_claim();
    if (is_busy) throw EngineError(EngineError::kBusy);
    if (scheduler_ && is_inherited()) {
      abandon_threads_if_inherited();
      scheduler_ = std::make_unique<Scheduler>(threads_);
      generation_ = fork_generation();
    }
    std::vector<bool> is_named(members_.size());
    for (const std::size_t env : ids) {
      require(env < members_.size() && !is_named[env], "an env id is out of range or repeated");
      is_named[env] = true;
    }
    const Results results = play(envs, ids, actions, /*is_whole_step=*/false);
    return py::make_tuple(results.infos, results.finals_or_none());
  }

  void close() {
    end_claim();
    if (is_busy) throw EngineError(EngineError::kBusy);
    takes_steps = false;
    abandon_threads_if_inherited();
    scheduler_.reset();
    members_.assign(members_.size(), {});
  }

 private:
  friend class compiled::GroupSteps;

  struct Results {
    py::list infos;
    py::object finals;

    py::object finals_or_none() const { return finals ? finals : py::none(); }
    void add_final(std::size_t row, const py::object& both) {
      if (!finals) finals = py::dict();
      finals[py::int_(row)] = both;
    }
  };

  bool is_inherited() const { return fork_generation() != generation_; }

  // Its destructor would wait for threads that do not exist in this process.
  void abandon_threads_if_inherited() {
    if (is_inherited()) static_cast<void>(scheduler_.release());
  }

  bool read_packed_actions(py::handle actions) {
    const NumpyTypes& types = NumpyTypes::get();
    if (actions_.width == 0) return false;
    const bool is_wide =
        !actions_.is_discrete() && is_array_of(actions, types.float64, action_shape_);
    if (is_wide ? !takes_float64
                : !is_array_of(actions, actions_.is_discrete() ? types.int64 : types.float32,
                               action_shape_)) {
      return false;
    }
    return read_actions(py::detail::array_proxy(actions.ptr())->data, is_wide);
  }

  bool read_actions(const void* rows, bool is_wide) {
    const auto* row = static_cast<const char*>(rows);
    for (Member& member : members_) {
      if (actions_.is_discrete()) {
        member.action = single::Action{*reinterpret_cast<const std::int64_t*>(row)};
        if (member.action->choice < 0 || member.action->choice >= actions_.choices) return false;
        row += sizeof(std::int64_t);
        continue;
      }
      member.action = action_at(row, is_wide, actions_.width, member.action_values);
      if (!member.action) return false;
      row += actions_.width * (is_wide ? sizeof(double) : sizeof(float));
    }
    return true;
  }

  Results play(const py::list& envs, const std::vector<std::size_t>& ids, py::handle actions,
               bool is_whole_step) {
    if (!scheduler_) throw EngineError(EngineError::kClosed);
    require(envs.size() == members_.size(), "the list of envs has changed its length");
    is_busy = true;
    batches_infos_ = is_whole_step;
    try {
      prepare(envs, ids);
      for (std::size_t row = 0; row < ids.size(); ++row) {
        Member& member = members_[ids[row]];
        if (!member.slot) continue;
        const ActionSpace own = member.slot->chain->actions;
        if (!is_whole_step || own.is_discrete() != actions_.is_discrete() ||
            own.width != actions_.width) {
          member.action = action_of(actions[py::int_(row)], own, member.action_values);
        }
      }
      Results results = play_prepared(ids, actions);
      is_busy = false;
      return results;
    } catch (...) {
      for (Member& member : members_) end_task(member);
      is_busy = takes_steps = false;
      player_().attr("forget")();
      throw;
    }
  }

  void prepare(const py::list& envs, const std::vector<std::size_t>& ids) {
    for (const std::size_t env : ids) {
      Member& member = members_[env];
      require(env < envs.size(), "the list of envs has changed its length");
      if (PyObject* const present = PyList_GET_ITEM(envs.ptr(), env); member.env.ptr() != present) {
        member.env = py::reinterpret_borrow<py::object>(present);
        member.slot = player_().attr("slot_of")(member.env).cast<std::shared_ptr<PythonSlot>>();
        member.fitted_version.reset();
        may_share_ = true;
      }
      if (member.slot && !member.slot->python_chain().waiting) member.slot->make_ready();
    }
  }

  Results play_prepared(const std::vector<std::size_t>& ids, py::handle actions) {
    Results results{py::list(ids.size()), {}};
    for (const std::size_t env : ids) {
      const bool is_due = autoreset_ == Autoreset::kNextStep && has_ended_.at<bool>(env);
      choose_task(env, is_due ? Member::kReset : Member::kStep);
    }
    run_ahead(ids);

    later_.clear();
    later_rows_.clear();
    for (std::size_t row = 0; row < ids.size(); ++row) {
      const std::size_t env = ids[row];
      Member& member = members_[env];
      py::object info = finish_task(env);
      if (!info) {
        const py::tuple both = player_().attr("step")(env, actions[py::int_(row)]);
        info = both[0];
        if (!both[1].is_none()) results.add_final(row, both[1]);
      } else if (autoreset_ == Autoreset::kSameStep && member.outcome.is_last()) {
        results.add_final(row, py::make_tuple(final_observation(env), info));
        // Python's functions may draw random numbers, so they are called in Gymnasium's order.
        if (member.calls_python || may_share_) {
          choose_task(env, Member::kReset);
          info = finish_reset(env);
        } else {
          later_.push_back(env), later_rows_.push_back(row);
        }
      }
      PyList_SET_ITEM(results.infos.ptr(), row, info.release().ptr());
    }

    if (later_.empty()) return results;
    for (const std::size_t env : later_) choose_task(env, Member::kReset);
    run_ahead(later_);
    for (std::size_t index = 0; index < later_.size(); ++index) {
      results.infos[later_rows_[index]] = finish_reset(later_[index]);
    }
    return results;
  }

  static bool can_do(const Member& member, Member::Task task) {
    const PythonSlot* const slot = member.slot.get();
    if (!slot || !slot->is_ready() || slot->python_chain().waiting) return false;
    if (task == Member::kReset) return slot->layer->can_reset();
    return member.action && slot->layer->can_step(*member.action);
  }

  void choose_task(std::size_t env, Member::Task task) {
    Member& member = members_[env];
    member.task = can_do(member, task) ? task : Member::kNothing;
    if (member.task == Member::kNothing) return;
    const std::uint64_t loans = member.slot->python_chain().loans;
    may_share_ |= std::exchange(member.loans, loans) != loans;
    member.calls = member.slot->chain->info.serial;
    if (member.fitted_version == member.slot->version) return;
    const single::Layer& layer = *member.slot->layer;
    const Column* row = observations_ ? &observations_->source.column() : nullptr;
    member.fits_row = row && layer.form().look < single::Form::kTuple &&
                      single::Form{row->type, row->shape, layer.form().look} == layer.form();
    member.is_integer = layer.form().look == single::Form::kInteger;
    member.calls_python = member.slot->calls_python;
    member.fitted_version = member.slot->version;
    may_share_ = true;
    step_nanoseconds_ = std::max(step_nanoseconds_, layer.nanoseconds());
    lanes_ = std::max(lanes_, member.lanes = layer.lanes());
  }

  // Envs that share a generator or their physics must run one after another.
  bool shares_memory() const {
    std::vector<const void*> addresses;
    for (const Member& member : members_) {
      if (!member.slot) continue;
      const bool is_ready = member.slot->is_ready();
      for (const void* address : {static_cast<const void*>(member.slot->chain.get()),
                                  member.slot->chain->generator.address(),
                                  is_ready ? member.slot->layer->shared_memory() : nullptr}) {
        if (address) addresses.push_back(address);
      }
    }
    std::sort(addresses.begin(), addresses.end());
    return std::adjacent_find(addresses.begin(), addresses.end()) != addresses.end();
  }

  void run_ahead(const std::vector<std::size_t>& ids) {
    constexpr double kWorthThreadsNanoseconds = 6'000;
    if (may_share_) may_share_ = shares_memory();
    const bool is_brief = ids.size() * step_nanoseconds_ < kWorthThreadsNanoseconds;
    if (may_share_ || (is_brief && lanes_ == 1)) return;

    ahead_.clear();
    for (const std::size_t env : ids) {
      Member& member = members_[env];
      if (member.task == Member::kNothing) continue;
      if (member.task == Member::kReset && member.calls_python) continue;
      PythonChain& chain = member.slot->python_chain();
      chain.require_free();
      chain.is_in_call = chain.is_without_gil = member.is_ahead = true;
      ahead_.push_back(env);
    }
    if (ahead_.empty()) return;
    without_gil([&] { in_teams([&](std::size_t env) { run_without_python(env); }); });
    for (const std::size_t env : ahead_) members_[env].slot->python_chain().is_without_gil = false;
  }

  // Does the work for each env in `ahead_`, on the threads.
  template <class Work> void in_teams(const Work& work) {
    const std::size_t teams = (ahead_.size() + lanes_ - 1) / lanes_;
    scheduler_->run(teams, step_nanoseconds_, [&](std::size_t begin, std::size_t end) {
      for (std::size_t first = begin * lanes_; first < end * lanes_; first += lanes_) {
        const std::size_t last = std::min(first + lanes_, ahead_.size());
        if (lanes_ > 1) advance_in_teams(first, last);
        for (std::size_t index = first; index < last; ++index) work(ahead_[index]);
      }
    });
  }

  void advance_in_teams(std::size_t first, std::size_t last) noexcept {
    single::Teams teams;
    try {
      for (std::size_t index = first; index < last; ++index) {
        const Member& member = members_[ahead_[index]];
        if (member.task != Member::kStep || member.lanes == 1) continue;
        teams.add(member.slot->layer->begin_step(*member.action), member.lanes);
      }
      teams.advance();
    } catch (const std::exception&) {
      // The envs that are left step alone, and any that fails again reports it as its own.
    }
  }

  void run_without_python(std::size_t env) noexcept {
    Member& member = members_[env];
    try {
      member.calls_python ? member.slot->layer->step_ahead(*member.action) : run_task(env);
    } catch (...) {
      member.failure = std::current_exception();
    }
  }

  void run_task(std::size_t env) {
    Member& member = members_[env];
    single::Layer& layer = *member.slot->layer;
    if (member.task == Member::kStep) member.outcome = layer.step(*member.action, true);
    if (member.task == Member::kReset) member.outcome = {}, layer.reset();
    if (member.fits_row) layer.observe(row_of(env));
  }

  void* row_of(std::size_t env) const {
    return &observations_->at<char>(env * observations_->source.column().row_bytes());
  }

  // Gives the info, or null if Python has to make the call.
  py::object finish_task(std::size_t env, bool keeps_outcome = false) {
    Member& member = members_[env];
    if (member.task == Member::kNothing) return {};
    PythonSlot& slot = *member.slot;
    PythonChain& chain = slot.python_chain();
    // Python code that ran for an earlier env may have used this one.
    if (!member.is_ahead && (member.loans != chain.loans || member.calls != chain.info.serial) &&
        (!can_do(member, member.task) || member.fitted_version != slot.version)) {
      member.task = Member::kNothing;
      return {};
    }
    const bool has_run = member.is_ahead && !member.calls_python;
    if (!member.is_ahead) chain.require_free();
    chain.is_in_call = member.is_ahead = true;
    try {
      if (member.failure) std::rethrow_exception(member.failure);
      if (!has_run) run_task(env);
    } catch (const Detour&) {
      end_task(member);
      return {};
    } catch (const EngineError& error) {
      AboutEnvs about = error.about();
      about.first = env;
      throw EngineError(error.cause(), about);
    }
    if (member.task == Member::kStep) slot.count_step();
    if (!keeps_outcome) keep_outcome(env);
    if (!member.fits_row) {
      latest_observation_ = observation_of(*slot.layer, slot.dtype);
      player_().attr("store")(env, latest_observation_);
    }
    py::object info = batches_infos_ && chain.has_nothing_to_tell() ? no_info_ : slot.finish();
    end_task(member);
    return info;
  }

  void keep_outcome(std::size_t env) {
    const single::Outcome& outcome = members_[env].outcome;
    rewards_.at<double>(env) = outcome.reward.value;
    terminated_.at<bool>(env) = outcome.terminated;
    truncated_.at<bool>(env) = outcome.truncated;
    has_ended_.at<bool>(env) = outcome.is_last() && autoreset_ != Autoreset::kSameStep;
  }

  py::object finish_reset(std::size_t env) {
    py::object info = finish_task(env, /*keeps_outcome=*/true);
    return info ? info : player_().attr("restart")(env);
  }

  py::object final_observation(std::size_t env) {
    const Member& member = members_[env];
    if (!member.fits_row) return latest_observation_;
    if (member.is_integer) {
      return py::int_(observations_->at<std::int64_t>(env));
    }
    const Column& column = observations_->source.column();
    py::array copy = empty_array(observations_->source.dtype(), column.shape);
    std::memcpy(copy.mutable_data(), row_of(env), column.row_bytes());
    return std::move(copy);
  }

  static void end_task(Member& member) {
    if (std::exchange(member.is_ahead, false)) member.slot->python_chain().end_call();
    member.task = Member::kNothing;
    member.failure = nullptr;
  }

  // It runs the envs that are not native; see _backends/local/player.py.
  const py::weakref player_;
  const py::str batch_name_{"batch"};
  std::optional<Latest> observations_;
  Latest rewards_, terminated_, truncated_, has_ended_;
  std::vector<Member> members_;
  std::vector<std::size_t> everyone_, ahead_, later_, later_rows_;
  py::object latest_observation_;
  // Infos that are only going to be batched can all be this one, if they are empty.
  const py::dict no_info_;
  bool batches_infos_ = false;
  const Autoreset autoreset_;
  // Of all the envs. The width is 0 if they are of some other kind.
  const ActionSpace actions_;
  std::vector<std::size_t> action_shape_;
  double step_nanoseconds_ = 0;
  std::size_t lanes_ = 1;
  bool may_share_ = true;
  const std::size_t threads_;
  unsigned generation_ = fork_generation();
  std::unique_ptr<Scheduler> scheduler_;
};

void bind_group(py::module_& module);

}  // namespace envbatch
