// The layers that stand in for wrappers.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "single/layer.hpp"
#include "transforms/kernels.hpp"

namespace envbatch::single {

// An array of Python's.
struct Lent {
  void* data;
  Form form;
};

// What a wrapper's layer is made from. Its settings and state stay in Python's arrays, so Python
// reads them with no help from the layer.
struct Parts {
  std::shared_ptr<Slot> inner;
  // The first has its plain numbers, as float64.
  std::vector<Lent> arrays;
  const Kernels& kernels;

  template <class T> T* array(std::size_t index, std::size_t count) const {
    const Lent& lent = arrays.at(index);
    if (lent.form.holds<T>() && lent.form.count() == count) return static_cast<T*>(lent.data);
    throw std::invalid_argument("one of its arrays has an unexpected dtype or size");
  }

  // `Numbers` is a struct of doubles.
  template <class Numbers> Numbers& numbers() const {
    return *reinterpret_cast<Numbers*>(array<double>(0, sizeof(Numbers) / sizeof(double)));
  }
};

inline void require_that(bool condition, const char* reason) {
  if (!condition) throw std::invalid_argument(reason);
}

// A wrapper that may step the env below it more or less often than it is stepped itself.
class Repeater : public Layer {
 protected:
  explicit Repeater(const Parts& parts) : Layer(parts.inner) {
    require_that(!inner().calls_python(), "it is above a function that runs in Python");
  }
};

// SB3's Monitor, which keeps every reward of an episode.
class RewardKeeper : public Layer {
 public:
  using Layer::Layer;
  // Gives the rewards since it was last asked, as an episode that has not ended.
  virtual Episode take_rewards() = 0;
};

// The clock by which episodes are timed, in seconds.
double now();

// Throws std::invalid_argument, with the reason, for parts that the layer cannot work with.
std::shared_ptr<Layer> make_wrapper(const std::string& kind, const Parts& parts);

// Each gives null for a kind that is not one of its own.
std::shared_ptr<Layer> make_episode_wrapper(const std::string& kind, const Parts& parts);
std::shared_ptr<Layer> make_number_wrapper(const std::string& kind, const Parts& parts);
std::shared_ptr<Layer> make_frame_wrapper(const std::string& kind, const Parts& parts);
std::shared_ptr<Layer> make_game_wrapper(const std::string& kind, const Parts& parts);

}  // namespace envbatch::single
