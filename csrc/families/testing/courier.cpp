#include <array>
#include <string>
#include <vector>

#include "core/object_envs.hpp"
#include "core/random_state.hpp"

namespace envbatch::ENVBATCH_ISA {

// For the engine's tests: an env that uses all that the contract offers. A courier moves by its
// action and picks up a few numbered parcels on each step, until it has too many.
class Courier {
 public:
  struct State {
    RandomState random;
    std::array<double, 2> place{};
    std::vector<std::int64_t> parcels;
  };

  explicit Courier(const Setup&) {}

  Description describe() const {
    return {ActionSpace::continuous(2),
            {column<double>("place", {2}), text_column("bag/label", kTextBytes),
             column<std::int64_t>("bag/count")},
            {text_column("mood", kTextBytes), column<std::int64_t>("load/top"),
             column<bool>("load/is_heavy")},
            /*reset_options=*/{},
            /*step_nanoseconds=*/300};
  }

  void seed(State& courier, const std::uint32_t* words, std::size_t) const {
    courier.random.seed(words[0]);
  }

  void reset(State& courier, const double*, Pcg64&) const {
    for (double& coordinate : courier.place) coordinate = courier.random.uniform(-1, 1);
    courier.parcels.clear();
  }

  Transition step(State& courier, const float* move, Pcg64&) const {
    RandomState& random = courier.random;
    for (std::size_t axis = 0; axis < 2; ++axis) courier.place[axis] += move[axis];
    for (auto count = random.randint(0, 5); count > 0; --count) {
      courier.parcels.push_back(random.randint(-7, 3'000'000'000));
    }
    random.shuffle(courier.parcels.data(), static_cast<std::uint32_t>(courier.parcels.size()));
    return {random.standard_normal(), courier.parcels.size() >= kFull};
  }

  void observe(const State& courier, Row row) const {
    const std::size_t count = courier.parcels.size();
    std::copy(courier.place.begin(), courier.place.end(), row.in<double>(0, 2));
    row.write_text(1, kTextBytes, std::to_string(count) + " parcels");
    *row.in<std::int64_t>(2) = static_cast<std::int64_t>(count);
    row.write_text(3, kTextBytes, count % 2 ? "d\xC3\xA9tendu" : "");
    *row.in<std::int64_t>(4) = count ? courier.parcels.back() : 0;
    *row.in<bool>(5) = count > kFull / 2;
  }

  static void list(State& courier, FieldList fields) {
    courier.random.list(fields, "legacy_random");
    fields.add("place", courier.place);
    fields.add("parcels", courier.parcels);
  }

  const char* fault(const State& courier) const {
    return courier.parcels.size() > 2 * kFull ? "it has too many parcels" : nullptr;
  }

 private:
  static constexpr std::size_t kTextBytes = 10, kFull = 12;
};

std::unique_ptr<Envs> make_courier(const Setup& setup) { return make_object_envs<Courier>(setup); }

}  // namespace envbatch::ENVBATCH_ISA
