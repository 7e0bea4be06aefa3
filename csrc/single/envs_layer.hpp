// One of a family's envs as the innermost layer of a chain.
#pragma once

#include <memory>
#include <vector>

#include "core/aligned.hpp"
#include "single/layer.hpp"

namespace envbatch::single {

class EnvsLayer final : public Layer {
 public:
  // `envs` has one env.
  EnvsLayer(std::shared_ptr<Chain> chain, std::unique_ptr<Envs> envs, Reward::Kind reward_kind);

  const Description& description() const { return description_; }
  const std::vector<Field>& fields() const { return fields_; }
  // Call it after writing fields. False if they are unsafe, and then no call is taken.
  bool accept_fields(bool is_running);
  // False before the first reset and after a termination, when only Python knows what a step does.
  bool is_running() const { return is_running_; }

  bool can_step(const Action& action) const override;
  bool can_reset() const override { return is_sound_; }
  Outcome step(const Action& action, bool is_seen) override;
  void reset() override;
  void observe(void* out) override;
  double nanoseconds() const override;

 private:
  void report(Info::Source source);

  const std::unique_ptr<Envs> envs_;
  const Description description_;
  const std::vector<Field> fields_;
  const Reward::Kind reward_kind_;
  std::vector<double> options_;
  std::vector<float> action_;
  AlignedVector<std::byte> observation_;
  std::vector<AlignedVector<std::byte>> infos_;
  std::vector<void*> outputs_;
  bool is_sound_ = false, is_running_ = false;
};

}  // namespace envbatch::single
