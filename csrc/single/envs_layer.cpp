#include "single/envs_layer.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

namespace envbatch::single {
namespace {

// Several whole numbers are a Tuple of Discrete spaces.
Form form_of(const std::vector<Column>& parts) {
  if (parts.size() == 1 && !parts[0].shape.empty()) return {parts[0].type, parts[0].shape};
  for (const Column& part : parts) {
    if (part.shape.empty() && Form{part.type, {}}.holds<std::int64_t>()) continue;
    throw std::invalid_argument("its observations are neither an array nor whole numbers");
  }
  if (parts.size() == 1) return {parts[0].type, {}, Form::kInteger};
  return {parts[0].type, {parts.size()}, Form::kTuple};
}

}  // namespace

EnvsLayer::EnvsLayer(std::shared_ptr<Chain> chain, std::unique_ptr<Envs> envs,
                     Reward::Kind reward_kind)
    : Layer(std::move(chain), form_of(envs->describe().observations)),
      envs_(std::move(envs)),
      description_(envs_->describe()),
      fields_(envs_->fields()),
      reward_kind_(reward_kind),
      action_(description_.action.width),
      observation_(form_.bytes()) {
  for (const ResetOption& option : description_.reset_options) {
    options_.push_back(option.default_value);
  }
  std::byte* next = observation_.data();
  for (const Column& part : description_.observations) {
    outputs_.push_back(next);
    next += part.row_bytes();
  }
  for (const Column& column : description_.infos) {
    const Form form{column.type, {}};
    if (!form.holds<double>() && !form.holds<std::int8_t>()) {
      throw std::invalid_argument("its infos are not float64 or int8");
    }
    outputs_.push_back(infos_.emplace_back(column.row_bytes()).data());
  }
}

bool EnvsLayer::accept_fields(bool is_running) {
  is_sound_ = !envs_->fault(0);
  is_running_ = is_sound_ && is_running;
  if (is_sound_) envs_->refresh(0);
  return is_sound_;
}

bool EnvsLayer::can_step(const Action& action) const {
  const ActionSpace space = description_.action;
  if (!space.is_discrete()) return is_running_ && action.values && !action.is_wide;
  return is_running_ && action.choice >= 0 && action.choice < space.choices;
}

Outcome EnvsLayer::step(const Action& action, bool) {
  const auto choice = static_cast<std::int32_t>(action.choice);
  if (action.values) std::copy_n(action.values, action_.size(), action_.begin());
  const std::uint8_t phase = kRunning;
  const std::int64_t elapsed = 0;
  double reward;
  std::uint8_t terminated;
  auto draws = chain_->generator.draws();
  envs_->step(EnvSet::range(0, 1), {{&choice, action_.data()},
                                    &phase,
                                    &draws,
                                    {outputs_.data()},
                                    &reward,
                                    &terminated,
                                    &elapsed,
                                    std::numeric_limits<std::int64_t>::max()});
  is_running_ = !terminated;
  report(Info::kStep);
  return {{reward, reward_kind_}, terminated != 0};
}

void EnvsLayer::reset() {
  auto draws = chain_->generator.draws();
  envs_->reset(EnvSet::range(0, 1), options_.data(), &draws, {outputs_.data()});
  is_running_ = true;
  report(Info::kReset);
}

void EnvsLayer::observe(void* out) { std::memcpy(out, observation_.data(), observation_.size()); }

double EnvsLayer::nanoseconds() const {
  constexpr double kAloneNanoseconds = 60;
  return kAloneNanoseconds + description_.step_nanoseconds;
}

void EnvsLayer::report(Info::Source source) {
  Info& info = chain_->info;
  info.begin(source);
  info.values.clear();
  for (std::size_t index = 0; index < infos_.size(); ++index) {
    const auto append = [&](auto* first) {
      info.values.insert(info.values.end(), first, first + infos_[index].size() / sizeof *first);
    };
    if (description_.infos[index].type.kind == 'f') {
      append(reinterpret_cast<const double*>(infos_[index].data()));
    } else {
      append(reinterpret_cast<const std::int8_t*>(infos_[index].data()));
    }
  }
}

}  // namespace envbatch::single
