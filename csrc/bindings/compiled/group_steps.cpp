#include "bindings/compiled/group_steps.hpp"

#include <atomic>
#include <mutex>

#include "bindings/compiled/chain_outputs.hpp"
#include "bindings/single/group.hpp"

namespace envbatch::compiled {

class GroupSteps final : public NativeSteps, Claim {
 public:
  GroupSteps(const py::object& group, py::list parts, py::list infos)
      : owner_(group),
        group_(group.cast<Group&>()),
        parts_(std::move(parts)),
        infos_(std::move(infos)) {}

  bool step(const Buffer& actions, Buffers results) override {
    const std::lock_guard lock(stepping_);
    if (!is_held_ || !fit(results) || !read(actions) || !choose_tasks()) return false;
    has_stepped_ = true;
    group_.in_teams([&](std::size_t env) { play(env, results); });
    std::exception_ptr failure;
    for (Member& member : group_.members_) {
      if (!failure) failure = member.failure;
      Group::end_task(member);
    }
    if (!failure) return true;
    has_failed_ = true;
    std::rethrow_exception(failure);
  }

  void resume() override {
    if (is_held_ || group_.claim || !can_claim()) return;
    std::vector<ChainOutputs> outputs;
    for (const Member& member : group_.members_) {
      std::optional<ChainOutputs> found = ChainOutputs::of(*member.slot, parts_, infos_);
      if (!found) return;
      outputs.push_back(*std::move(found));
    }
    // Another thread may have run meanwhile.
    if (group_.claim || !can_claim()) return;
    outputs_ = std::move(outputs);
    observations_.resize(outputs_.size());
    for (std::size_t env = 0; env < outputs_.size(); ++env) {
      PythonSlot& slot = *group_.members_[env].slot;
      observations_[env].resize(group_.observations_ ? 0 : slot.layer->form().bytes());
      slot.python_chain().claim = this;
    }
    group_.claim = this;
    is_held_ = true;
  }

  void release() override {
    if (!is_held_.exchange(false)) return;
    // A step never waits for the GIL while it has this.
    if (!group_.is_inherited()) const std::lock_guard wait(stepping_);
    group_.claim = nullptr;
    std::vector<std::shared_ptr<PythonSlot>> slots;
    for (const Member& member : group_.members_) {
      slots.emplace_back(member.slot)->python_chain().claim = nullptr;
    }
    const py::object player = group_.player_();
    if (!std::exchange(has_stepped_, false) || player.is_none()) return;
    if (std::exchange(has_failed_, false)) {
      group_.takes_steps = false;
      player.attr("forget")();
    } else if (!group_.observations_) {
      for (std::size_t env = 0; env < slots.size(); ++env) {
        const PythonSlot& slot = *slots[env];
        player.attr("store")(
            env, observation_in(slot.layer->form(), slot.dtype, observations_[env].data()));
      }
    }
    for (const auto& slot : slots) {
      if (!slot->chain->episodes.empty() || !slot->chain->warnings.empty()) slot->finish();
    }
  }

 private:
  // Python takes a step when an env has so many to hand over, which bounds their memory.
  static constexpr std::size_t kMostEpisodes = 1024;
  static constexpr std::size_t kFirstOutput = 3;

  bool resets_at_once() const { return group_.autoreset_ == Autoreset::kSameStep; }

  bool can_claim() const {
    const auto is_native = [&](const Member& member) {
      if (!member.slot || !member.slot->is_ready() || member.slot->calls_python) return false;
      const PythonChain& chain = member.slot->python_chain();
      return !chain.claim && !chain.is_in_call && !chain.waiting &&
             chain.actions.is_discrete() == group_.actions_.is_discrete() &&
             chain.actions.width == group_.actions_.width &&
             (!resets_at_once() || member.slot->layer->can_reset());
    };
    return group_.takes_steps && !group_.is_busy && !group_.is_inherited() &&
           std::all_of(group_.members_.begin(), group_.members_.end(), is_native);
  }

  bool fit(Buffers results) const {
    const std::size_t rows = outputs_.size(), count = outputs_[0].size();
    if (results.size != kFirstOutput + count * (1 + resets_at_once())) return false;
    for (std::size_t index = 0; index < kFirstOutput; ++index) {
      const Type type = index == 0 ? type_of<double>() : type_of<bool>();
      if (!results[index].takes(type) || results[index].count != rows) return false;
    }
    return std::all_of(outputs_.begin(), outputs_.end(), [&](const ChainOutputs& each) {
      return each.fit(results.from(kFirstOutput), rows) &&
             (!resets_at_once() || each.fit(results.from(kFirstOutput + count), rows));
    });
  }

  bool read(const Buffer& actions) {
    const ActionSpace space = group_.actions_;
    if (space.width == 0 || actions.count != outputs_.size() * space.width) return false;
    if (space.is_discrete()) {
      return actions.read(choices_) && group_.read_actions(choices_.data(), false);
    }
    if (actions.holds<double>() && group_.takes_float64) {
      return group_.read_actions(actions.data, true);
    }
    return (actions.holds<float>() || actions.holds<double>()) && actions.read(floats_) &&
           group_.read_actions(floats_.data(), false);
  }

  bool choose_tasks() {
    for (const std::size_t env : group_.everyone_) {
      const bool has_ended = group_.has_ended_.at<bool>(env);
      if (has_ended && group_.autoreset_ == Autoreset::kDisabled) return withdraw();
      group_.choose_task(env, has_ended ? Member::kReset : Member::kStep);
      const Member& member = group_.members_[env];
      const single::Chain& chain = *member.slot->chain;
      if (member.task == Member::kNothing || (group_.observations_ && !member.fits_row) ||
          (resets_at_once() && !member.slot->layer->can_reset()) ||
          chain.episodes.size() >= kMostEpisodes || !chain.warnings.empty()) {
        return withdraw();
      }
    }
    if (group_.may_share_ && (group_.may_share_ = group_.shares_memory())) return withdraw();
    group_.ahead_ = group_.everyone_;
    return true;
  }

  bool withdraw() {
    for (Member& member : group_.members_) Group::end_task(member);
    return false;
  }

  void play(std::size_t env, Buffers results) noexcept {
    Member& member = group_.members_[env];
    try {
      run(env);
      const single::Outcome outcome = member.outcome;
      if (member.task == Member::kStep) member.slot->count_step();
      group_.keep_outcome(env);
      results[0].write(env, type_of<double>(), &outcome.reward.value, 1);
      static_cast<bool*>(results[1].data)[env] = outcome.terminated;
      static_cast<bool*>(results[2].data)[env] = outcome.truncated;
      if (resets_at_once() && outcome.is_last()) {
        report(env, results.from(kFirstOutput + outputs_[env].size()));
        if (!member.slot->layer->can_reset()) {
          throw EngineError(EngineError::kFailed, AboutEnvs::one(env, " cannot reset natively"));
        }
        member.task = Member::kReset;
        run(env);
      }
      report(env, results.from(kFirstOutput));
    } catch (const EngineError& error) {
      AboutEnvs about = error.about();
      about.first = env;
      member.failure = std::make_exception_ptr(EngineError(error.cause(), about));
    } catch (...) {
      member.failure = std::current_exception();
    }
  }

  void run(std::size_t env) {
    group_.run_task(env);
    if (!group_.observations_) group_.members_[env].slot->layer->observe(observations_[env].data());
  }

  void report(std::size_t env, Buffers outputs) const {
    const void* row = group_.observations_ ? group_.row_of(env) : observations_[env].data();
    outputs_[env].write(*group_.members_[env].slot->chain, static_cast<const std::byte*>(row),
                        outputs, env);
  }

  const py::object owner_;
  Group& group_;
  const py::list parts_, infos_;
  std::vector<ChainOutputs> outputs_;
  // Each env's latest, if they are not one array.
  std::vector<AlignedVector<std::byte>> observations_;
  std::vector<std::int64_t> choices_;
  std::vector<float> floats_;
  std::mutex stepping_;
  std::atomic<bool> is_held_{false};
  // Since the claim was taken.
  bool has_stepped_ = false, has_failed_ = false;
};

std::shared_ptr<NativeSteps> steps_of_group(const py::object& group, const py::list& parts,
                                            const py::list& infos) {
  return std::make_shared<GroupSteps>(group, parts, infos);
}

}  // namespace envbatch::compiled
