// One env as a chain of layers: the env itself, and a layer for each wrapper around it.
//
// A layer does what one Python object would, call for call, so any order of wrappers means what it
// does in Python. It takes only the calls that it has said it can, and Python runs the others.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/envs.hpp"
#include "single/lent_generator.hpp"

namespace envbatch::single {

// Of a layer's observations.
struct Form {
  // In Python. The last two are only for the entries of a dictionary.
  enum Look { kArray, kInteger, kTuple, kDict, kNumpyInteger, kText };

  Type type{'u', 1};
  std::vector<std::size_t> shape;
  Look look = kArray;
  // Of a dictionary, whose values lie one after another.
  std::vector<Column> entries{};
  // One for each of those, or none if they are all arrays of the form's own type.
  std::vector<Look> entry_looks{};

  // A dictionary of arrays of any type, int64 numbers and text. Taken as a whole, it is bytes.
  static Form mixed(std::vector<Column> entries, std::vector<Look> looks);

  std::size_t count() const;
  std::size_t bytes() const { return count() * type.bytes; }
  template <class T> bool holds() const {
    return type.kind == type_of<T>().kind && type.bytes == sizeof(T);
  }
  bool operator==(const Form& other) const;
};

// Its Python type shows in what wrappers make of it, and in their infos.
struct Reward {
  enum Kind { kFloat, kInt, kNumpyFloat, kNumpyInt, kNumpyFloat32 };

  double value = 0;
  Kind kind = kFloat;

  bool is_numpys() const { return kind >= kNumpyFloat; }

  // For a sum that began as a float. Python's numbers take the precision of NumPy's.
  Reward operator+(Reward other) const {
    const auto is_wide = [](Kind each) { return each == kNumpyFloat || each == kNumpyInt; };
    if (is_wide(kind) || is_wide(other.kind)) return {value + other.value, kNumpyFloat};
    if (!is_numpys() && !other.is_numpys()) return {value + other.value};
    return {static_cast<float>(value) + static_cast<float>(other.value), kNumpyFloat32};
  }
};

struct Action {
  std::int64_t choice = 0;
  const double* values = nullptr;
  // Whether the values came as float64. If not, each is a float32.
  bool is_wide = false;
};

struct Outcome {
  Reward reward;
  bool terminated = false, truncated = false;

  bool is_last() const { return terminated || truncated; }
};

// What the innermost env reported last.
struct Info {
  enum Source { kNothing, kReset, kStep };

  Source source = kNothing;
  std::vector<double> values;
  // Counts its resets and steps.
  std::uint64_t serial = 0;
  // After a float64 action, values that are otherwise float32 are float64 too.
  bool is_wide = false;

  void begin(Source new_source) { source = new_source, ++serial, is_wide = false; }
};

class Layer;

// One that a layer saw end. Python adds it to that wrapper's records.
struct Episode {
  const Layer* seen_by;
  Reward total;
  double length, seconds;
  // Those since Python last took them, and whether a reset came before them.
  std::vector<double> rewards;
  bool follows_reset;
  Info info;
};

// What the layers of one env share.
struct Chain {
  ActionSpace actions{};
  LentGenerator generator;
  Info info;
  std::vector<Episode> episodes;
  std::vector<std::string> warnings;
};

// What Atari's wrappers ask of the emulator.
class Game {
 public:
  virtual ~Game() = default;
  virtual std::int32_t lives() const = 0;
  virtual std::size_t pixels() const = 0;
  // One byte for each pixel, or red, green and blue side by side.
  virtual void draw(bool is_grey, std::uint8_t* out) = 0;
};

// An env whose physics steps several envs for the price of one.
class Teammate {
 public:
  virtual ~Teammate() = default;
  // Those for which it is the same can advance together.
  virtual const void* team() const = 0;
  // Takes at most Layer::lanes of them, with this one first.
  virtual void advance(Teammate* const* team, std::size_t count) = 0;
};

// A layer's place in its chain, which lasts while Python replaces the layer.
struct Slot {
  std::shared_ptr<Chain> chain;
  std::shared_ptr<Slot> inner;
  std::shared_ptr<Layer> layer;
  // Python has the state, and may change it.
  bool is_lent = true;
  // A change of `version` makes the layers above out of date.
  std::uint64_t version = 0, inner_version = 0;
  // Those that came from Python, to this layer or one above it.
  std::uint64_t native_steps = 0;

  void count_step() {
    for (Slot* slot = this; slot; slot = slot->inner.get()) ++slot->native_steps;
  }

  bool is_current() const { return !is_lent && (!inner || inner->version == inner_version); }
  // Whether this and all below are current, and have layers.
  bool is_ready() const;
};

// As it stands, this is a wrapper that changes nothing.
class Layer {
 public:
  explicit Layer(std::shared_ptr<Slot> inner);
  virtual ~Layer() = default;

  const Form& form() const { return form_; }
  const Chain& chain() const { return *chain_; }
  const Slot* inner_slot() const { return inner_.get(); }

  virtual bool can_step(const Action& action) const { return inner().can_step(action); }
  virtual bool can_reset() const { return inner().can_reset(); }
  // `is_seen` says whether observe() is likely to come next. Only speed depends on it.
  virtual Outcome step(const Action& action, bool is_seen) { return inner().step(action, is_seen); }
  // With no seed and no options.
  virtual void reset() { inner().reset(); }
  // Writes the observation of the step or reset that came last.
  virtual void observe(void* out) { inner().observe(out); }

  // For a chain that calls Python: steps the part below the first call, which needs no GIL.
  virtual void step_ahead(const Action& action) { inner().step_ahead(action); }
  // If `lanes` is more than 1, a step may be split in three: this, Teammate::advance, and then
  // `step` or `step_ahead` with the same action. So a layer must begin its step with that of its
  // inner one.
  virtual Teammate* begin_step(const Action& action) { return inner().begin_step(action); }
  virtual std::size_t lanes() const { return inner_ ? inner().lanes() : 1; }
  virtual bool calls_python() const { return inner_ && inner().calls_python(); }
  // A rough cost of a step, which is that of all the lanes.
  virtual double nanoseconds() const { return inner().nanoseconds(); }
  virtual Game* game() { return inner_ ? inner().game() : nullptr; }
  // Memory that a step writes, and that another env might have been given too.
  virtual const void* shared_memory() const { return inner_ ? inner().shared_memory() : nullptr; }

 protected:
  // For the env itself.
  Layer(std::shared_ptr<Chain> chain, Form form)
      : chain_(std::move(chain)), form_(std::move(form)) {}

  Layer& inner() const { return *inner_->layer; }

  const std::shared_ptr<Chain> chain_;
  const std::shared_ptr<Slot> inner_;
  Form form_;
};

inline bool Slot::is_ready() const {
  for (const Slot* slot = this; slot; slot = slot->inner.get()) {
    if (!slot->layer || !slot->is_current()) return false;
  }
  return true;
}

// Memory for the length of a call. It belongs to the thread, and so stays in its cache.
class Scratch {
 public:
  explicit Scratch(std::size_t bytes);
  Scratch(const Scratch&) = delete;
  ~Scratch();

  template <class T = std::uint8_t> T* as() const { return static_cast<T*>(memory_); }

 private:
  void* memory_;
};

// The inner layer's observation, for the length of a call.
struct Seen : Scratch {
  explicit Seen(Layer& layer) : Scratch(layer.form().bytes()) { layer.observe(as()); }
};

// Calls `visit` with a null pointer of the form's element type.
template <class Visit> void with_type(const Form& form, const Visit& visit) {
  if (form.holds<std::uint8_t>()) return visit(static_cast<std::uint8_t*>(nullptr));
  if (form.holds<std::int64_t>()) return visit(static_cast<std::int64_t*>(nullptr));
  if (form.holds<float>()) return visit(static_cast<float*>(nullptr));
  if (form.holds<double>()) return visit(static_cast<double*>(nullptr));
  throw std::invalid_argument("its observations are not uint8, int64, float32 or float64");
}

}  // namespace envbatch::single
