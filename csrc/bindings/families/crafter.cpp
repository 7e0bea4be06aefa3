// Crafter as a single env.
#include <cstring>
#include <limits>

#include "bindings/arrays.hpp"
#include "bindings/setup.hpp"
#include "bindings/single/slot.hpp"
#include "core/field_access.hpp"
#include "families/catalog.hpp"

namespace envbatch {
namespace {

// It steps a batch of one. Python moves its state to and from the package's objects by fields.
class CrafterLayer final : public single::Layer {
 public:
  CrafterLayer(std::shared_ptr<single::Chain> chain, std::unique_ptr<Envs> envs)
      : Layer(std::move(chain), {{'u', 1}, envs->describe().observations[0].shape}),
        envs_(std::move(envs)),
        description_(envs_->describe()),
        fields_(envs_->fields()) {
    const auto add_output = [&](std::size_t bytes) {
      outputs_.push_back(memory_.emplace_back(bytes).data());
    };
    add_output(form_.bytes());
    for (const Column& info : description_.infos) add_output(info.row_bytes());
  }

  bool can_step(const single::Action& action) const override {
    return has_started_ && action.choice >= 0 && action.choice < description_.action.choices;
  }
  bool can_reset() const override { return is_sound_; }
  double nanoseconds() const override { return description_.step_nanoseconds; }
  void observe(void* out) override { std::memcpy(out, outputs_[0], form_.bytes()); }

  single::Outcome step(const single::Action& action, bool) override {
    const auto choice = static_cast<std::int32_t>(action.choice);
    const std::uint8_t phase = kRunning;
    const std::int64_t elapsed = 0, no_limit = std::numeric_limits<std::int64_t>::max();
    double reward;
    std::uint8_t ending;
    envs_->step(EnvSet::range(0, 1), {{&choice, nullptr},
                                      &phase,
                                      nullptr,
                                      {outputs_.data()},
                                      &reward,
                                      &ending,
                                      &elapsed,
                                      no_limit});
    report(single::Info::kStep);
    return {{reward}, (ending & kTerminated) != 0, (ending & kTruncated) != 0};
  }

  void reset() override {
    envs_->reset(EnvSet::range(0, 1), nullptr, nullptr, {outputs_.data()});
    has_started_ = true;
    report(single::Info::kReset);
  }

  py::array picture() {
    python_chain().require_still();
    py::array array = empty_array(dtype_of(form_.type), form_.shape);
    observe(array.mutable_data());
    return array;
  }

  // Each is a flat array.
  py::dict read() const {
    python_chain().require_still();
    py::dict values;
    for (const Field& field : fields_) {
      const std::string_view bytes =
          field.list ? field.list->bytes(field.first)
                     : std::string_view(reinterpret_cast<const char*>(field.first),
                                        field.column.row_bytes());
      py::array array =
          empty_array(dtype_of(field.column.type), {bytes.size() / field.column.type.bytes});
      bytes.copy(static_cast<char*>(array.mutable_data()), bytes.size());
      values[py::str(field.column.name)] = std::move(array);
    }
    return values;
  }

  // If they are unsafe, it throws, and takes no call until it is given others.
  void write(const Blobs& values, bool has_started) {
    python_chain().require_free();
    is_sound_ = has_started_ = false;
    for (const auto& [name, bytes] : values) {
      const Field& field = find_field(fields_, name);
      const std::size_t row = field.column.row_bytes();
      require(field.list ? bytes.size() % row == 0 : bytes.size() == row,
              "a field has the wrong size");
      if (field.list) field.list->assign(field.first, bytes);
      if (!field.list) bytes.copy(reinterpret_cast<char*>(field.first), row);
    }
    if (const char* const fault = envs_->fault(0)) throw py::value_error(fault);
    envs_->refresh(0);
    is_sound_ = true, has_started_ = has_started;
  }

 private:
  const PythonChain& python_chain() const { return static_cast<const PythonChain&>(chain()); }

  void report(single::Info::Source source) {
    single::Info& info = chain_->info;
    info.begin(source);
    info.values.clear();
    for (std::size_t index = 0; index < description_.infos.size(); ++index) {
      const Column& column = description_.infos[index];
      single::with_type({column.type, {}}, [&](auto* type) {
        const auto* const first = static_cast<decltype(type)>(outputs_[1 + index]);
        info.values.insert(info.values.end(), first, first + column.row_bytes() / sizeof *first);
      });
    }
  }

  const std::unique_ptr<Envs> envs_;
  const Description description_;
  const std::vector<Field> fields_;
  std::vector<std::vector<std::byte>> memory_;
  std::vector<void*> outputs_;
  bool is_sound_ = true, has_started_ = false;
};

}  // namespace

void bind_crafter(py::module_& module) {
  py::class_<CrafterLayer, single::Layer, std::shared_ptr<CrafterLayer>>(module, "CrafterLayer")
      .def(py::init([](const std::shared_ptr<PythonChain>& chain, const Tables& tables,
                       const Blobs& blobs, const std::string& instruction_set) {
        auto envs = make_envs("crafter", instruction_set, setup_of(1, true, tables, blobs, {}));
        return std::make_shared<CrafterLayer>(chain, std::move(envs));
      }))
      .def("picture", &CrafterLayer::picture)
      .def("read", &CrafterLayer::read)
      .def("write", &CrafterLayer::write);
}

}  // namespace envbatch
