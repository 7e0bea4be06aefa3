#include "families/toy_text/decision_table.hpp"

namespace envbatch::ENVBATCH_ISA {

// A taxi fetches a passenger and takes them to one of four stops (Dietterich, 2000). Roads and rain
// are in the table. A fickle passenger may name another stop once the ride has begun.
class Taxi {
 public:
  struct State {
    Position position;
    double fickle_probability = 0;
    std::uint8_t fickle_passenger = false;
    std::uint8_t will_change_mind = false;
    std::uint8_t orientation = 0;  // the renderer keeps it
  };

  explicit Taxi(const Setup& setup) : table_(setup), action_masks_(table_.states() * kActions) {
    const std::vector<double>& masks = setup.tables.at("action_masks");
    for (std::size_t index = 0; index < action_masks_.size(); ++index) {
      action_masks_[index] = masks.at(index) != 0;
    }
  }

  Description describe() const {
    return {ActionSpace::discrete(table_.actions()),
            {column<std::int64_t>("state")},
            {column<double>("prob"), column<std::int8_t>("action_mask", {kActions})},
            /*reset_options=*/{},
            /*step_nanoseconds=*/10};
  }

  void reset(State& taxi, const double*, Pcg64& random) const {
    table_.reset(taxi.position, random);
    taxi.will_change_mind = taxi.fickle_passenger && random.random() < taxi.fickle_probability;
    taxi.orientation = 0;
  }

  Transition step(State& taxi, std::int32_t action, Pcg64& random) const {
    const std::int32_t before = taxi.position.state;
    const Transition transition = table_.step(taxi.position, action, random);
    std::int32_t& after = taxi.position.state;

    if (taxi.will_change_mind && taxi.fickle_passenger && is_aboard(before) &&
        cell(after) != cell(before)) {
      taxi.will_change_mind = false;
      const std::int32_t other = random.below(kStops - 1);
      after += other + (other >= destination(before)) - destination(after);
    }
    return transition;
  }

  void observe(const State& taxi, Row row) const {
    *row.in<std::int64_t>(0) = taxi.position.state;
    *row.in<double>(1) = taxi.position.probability;
    std::copy_n(&action_masks_[taxi.position.state * kActions], kActions,
                row.in<std::int8_t>(2, kActions));
  }

  static void list(State& taxi, FieldList fields) {
    taxi.position.list(fields);
    fields.add("fickle_probability", taxi.fickle_probability);
    fields.add("fickle_passenger", taxi.fickle_passenger);
    fields.add("will_change_mind", taxi.will_change_mind);
    fields.add("orientation", taxi.orientation);
  }

  const char* fault(const State& taxi) const {
    return taxi.orientation > 3 ? "there is no such orientation" : table_.fault(taxi.position);
  }

 private:
  static constexpr std::size_t kActions = 6;
  static constexpr std::int32_t kStops = 4;

  // A state's digits are the taxi's cell, the passenger's place (a stop or aboard) and the
  // destination.
  static std::int32_t destination(std::int32_t state) { return state % kStops; }
  static bool is_aboard(std::int32_t state) { return state / kStops % (kStops + 1) == kStops; }
  static std::int32_t cell(std::int32_t state) { return state / kStops / (kStops + 1); }

  DecisionTable table_;
  std::vector<std::int8_t> action_masks_;
};

std::unique_ptr<Envs> make_taxi(const Setup& setup) { return make_object_envs<Taxi>(setup); }

}  // namespace envbatch::ENVBATCH_ISA
