#include "families/toy_text/decision_table.hpp"

namespace envbatch::ENVBATCH_ISA {

// FrozenLake and CliffWalking, which are their tables and nothing more.
class GridWalk : public DecisionTable {
 public:
  using State = Position;
  using DecisionTable::DecisionTable;

  Description describe() const {
    return {ActionSpace::discrete(actions()),
            {column<std::int64_t>("state")},
            {column<double>("prob")},
            /*reset_options=*/{},
            /*step_nanoseconds=*/10};
  }

  void reset(State& walker, const double*, Pcg64& random) const {
    DecisionTable::reset(walker, random);
  }

  void observe(const State& walker, Row row) const {
    *row.in<std::int64_t>(0) = walker.state;
    *row.in<double>(1) = walker.probability;
  }

  static void list(State& walker, FieldList fields) { walker.list(fields); }
};

std::unique_ptr<Envs> make_grid_walk(const Setup& setup) {
  return make_object_envs<GridWalk>(setup);
}

}  // namespace envbatch::ENVBATCH_ISA
