#include "bindings/single/function_layer.hpp"

#include <cstring>

#include "bindings/arrays.hpp"

namespace envbatch {
namespace {

class FunctionLayer final : public single::Layer {
 public:
  FunctionLayer(PythonSlot& slot, const py::object& like)
      : Layer(slot.inner), slot_(slot), takes_rewards_(like.is_none()) {
    if (takes_rewards_) return;
    form_ = form_of(like);
    dtype_ = dtype_of(form_.type);
    observation_.resize(form_.bytes());
  }

  void step_ahead(const single::Action& action) override {
    if (inner().calls_python()) return inner().step_ahead(action);
    slot_.python_chain().ahead = inner().step(action, true);
  }
  bool calls_python() const override { return true; }

  single::Outcome step(const single::Action& action, bool) override {
    std::optional<single::Outcome>& ahead = slot_.python_chain().ahead;
    single::Outcome outcome =
        ahead && !inner().calls_python() ? *std::exchange(ahead, {}) : inner().step(action, true);
    const py::object result = apply(takes_rewards_ ? to_python(outcome.reward) : seen());
    const std::optional<single::Reward> reward =
        takes_rewards_ ? reward_of(result) : outcome.reward;
    if (reward && (takes_rewards_ || keep(result)) && !is_disturbed()) {
      outcome.reward = *reward;
      return outcome;
    }
    inner_->count_step();
    detour(result, py::make_tuple(takes_rewards_ ? seen() : result,
                                  takes_rewards_ ? result : to_python(outcome.reward),
                                  outcome.terminated, outcome.truncated, slot_.finish()));
  }

  void reset() override {
    inner().reset();
    if (takes_rewards_) return;
    const py::object result = apply(seen());
    if (!keep(result) || is_disturbed()) detour(result, py::make_tuple(result, slot_.finish()));
  }

  void observe(void* out) override {
    if (takes_rewards_) return inner().observe(out);
    std::memcpy(out, observation_.data(), observation_.size());
  }

 private:
  py::object seen() const {
    return observation_of(inner(), static_cast<const PythonSlot&>(*inner_).dtype);
  }

  py::object apply(const py::object& value) {
    lent_before_ = slot_.python_chain().loans;
    const py::object function = slot_.owner().attr("func");
    return checked(PyObject_CallOneArg(function.ptr(), value.ptr()));
  }

  bool is_disturbed() const { return slot_.python_chain().loans != lent_before_; }

  bool keep(const py::object& observation) {
    py::object packed = observation;
    if (Py_TYPE(observation.ptr()) == NumpyTypes::get().array) {
      packed = py::array::ensure(observation, py::array::c_style);
    }
    if (!packed || !is_array_of(packed, dtype_, form_.shape)) return false;
    std::memcpy(observation_.data(), py::detail::array_proxy(packed.ptr())->data,
                observation_.size());
    return true;
  }

  [[noreturn]] void detour(const py::object& result, py::tuple whole) {
    slot_.link().attr("note_detour")(result, is_disturbed());
    slot_.python_chain().waiting = {&slot_, std::move(whole)};
    throw Detour();
  }

  // It owns this layer.
  PythonSlot& slot_;
  const bool takes_rewards_;
  py::dtype dtype_;
  std::vector<std::byte> observation_;
  std::uint64_t lent_before_ = 0;
};

}  // namespace

std::shared_ptr<single::Layer> make_function_layer(PythonSlot& slot, const py::object& like) {
  require(slot.inner != nullptr, "a function needs a layer below it");
  return std::make_shared<FunctionLayer>(slot, like);
}

}  // namespace envbatch
