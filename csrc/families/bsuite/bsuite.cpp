// Makes an env of each game, with its rewards scaled or with noise added to them.
#include "families/bsuite/boards.hpp"
#include "families/bsuite/chains.hpp"
#include "families/bsuite/machines.hpp"

namespace envbatch::ENVBATCH_ISA {
namespace bsuite {

template <class Game> class Experiment {
 public:
  struct State : Game::State {};

  explicit Experiment(const Setup& setup)
      : game_(Settings(setup)), scale_(Settings(setup).number("reward_scale")) {}

  Description describe() const {
    const std::size_t rows = game_.rows, columns = game_.columns;
    return {ActionSpace::discrete(game_.actions),
            {column<float>("observation", {rows, columns})},
            /*infos=*/{},
            /*reset_options=*/{},
            /*step_nanoseconds=*/10 + (rows > 1 ? 0.1 * rows : 5) * columns};
  }

  // The package takes a seed only in its constructor, so the env's totals start again too.
  void seed(State& it, const std::uint32_t* words, std::size_t) const {
    it = {};
    game_.start(it, words[0]);
  }

  void reset(State& it, const double*, Pcg64&) const { game_.reset(it); }

  Transition step(State& it, std::int32_t action, Pcg64&) const {
    const Transition plain = game_.step(it, action);
    return {plain.reward * scale_, plain.terminated};
  }

  void observe(const State& it, Row row) const {
    game_.observe(it, row.in<float>(0, game_.rows * game_.columns));
  }

  static void list(State& it, FieldList fields) { it.list(fields); }

  const char* fault(const State& it) const {
    return game_.is_sound(it) ? nullptr : "a place or a count of steps is out of range";
  }

 private:
  const Game game_;
  const double scale_;
};

// The noise has a generator of its own, with the same seed.
template <class Game> struct Noisy : Game {
  struct State : Game::State {
    RandomState noise;

    void list(FieldList fields) {
      Game::State::list(fields);
      noise.list(fields, "noise");
    }
  };

  explicit Noisy(const Settings& settings)
      : Game(settings), deviation(settings.number("noise_scale")) {}

  void start(State& it, std::uint32_t seed) const {
    Game::start(it, seed);
    it.noise.seed(seed);
  }

  Transition step(State& it, std::int32_t action) const {
    const Transition plain = Game::step(it, action);
    return {plain.reward + deviation * it.noise.standard_normal(), plain.terminated};
  }

  const double deviation;
};

template <class Game> std::unique_ptr<Envs> make_plain(const Setup& setup) {
  return make_object_envs<Experiment<Game>>(setup);
}

template <class Game> std::unique_ptr<Envs> make_either(const Setup& setup) {
  if (setup.tables.count("noise_scale")) return make_plain<Noisy<Game>>(setup);
  return make_plain<Game>(setup);
}

}  // namespace bsuite

std::unique_ptr<Envs> make_bsuite(const Setup& setup) {
  using namespace bsuite;
  const auto is = [&](const char* game) { return setup.tables.count(game) > 0; };
  if (is("Catch")) return make_either<Catch>(setup);
  if (is("SimpleBandit")) return make_either<Bandit>(setup);
  if (is("Cartpole")) return make_either<Cartpole>(setup);
  if (is("MountainCar")) return make_either<bsuite::MountainCar>(setup);
  if (is("DeepSea")) return make_plain<DeepSea>(setup);
  if (is("MemoryChain")) return make_plain<MemoryChain>(setup);
  if (is("UmbrellaChain")) return make_plain<UmbrellaChain>(setup);
  if (is("DiscountingChain")) return make_plain<DiscountingChain>(setup);
  throw std::invalid_argument("it is not one of the native games");
}

}  // namespace envbatch::ENVBATCH_ISA
