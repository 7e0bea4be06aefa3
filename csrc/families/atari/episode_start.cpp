#include "families/atari/episode_start.hpp"

#include <algorithm>
#include <utility>

namespace envbatch::ENVBATCH_ISA::atari {
namespace {

// The libraries that go on to action 2 expect FIRE to be action 1. The others find it anywhere.
bool can_fire(Fire how, const std::vector<Action>& actions) {
  if (how == Fire::kTwoFrames || how == Fire::kTwoSteps) {
    return actions.size() > 2 && actions[1] == kFire;
  }
  return std::find(actions.begin(), actions.end(), kFire) != actions.end();
}

}  // namespace

EpisodeStart::EpisodeStart(const Pipeline& pipeline, EnvState& state, Pcg64& generator)
    : pipeline_(pipeline),
      options_(pipeline.options()),
      conventions_(options_.conventions),
      state_(state),
      game_(state.game),
      generator_(generator),
      fires_(options_.fire_reset && can_fire(conventions_.fire, pipeline.actions())) {}

void EpisodeStart::start_game() {
  is_seeded_ = std::exchange(state_.is_newly_seeded, false);
  if (is_seeded_) pipeline_.observer().clear(state_.memory);
  new_game();
  if (conventions_.fire != Fire::kBeforeNoops) fire();
  finish();
}

bool EpisodeStart::start_life() {
  pipeline_.observer().advance_stack(state_.memory);
  if (conventions_.fire == Fire::kTwoSteps) next_life_in_steps();
  if (conventions_.noops_each_life) play_noops();
  fire();
  finish();
  return !has_reset_;
}

void EpisodeStart::new_game() {
  reset_game();
  if (conventions_.fire == Fire::kBeforeNoops) fire();
  play_noops();
}

void EpisodeStart::reset_game() {
  // Gymnasium's wrappers pass the seed on to every reset that they make on the way.
  const bool seeds_again = has_reset_ && conventions_.seeding == Seeding::kHashed;
  if (is_seeded_ && seeds_again) generator_ = Pcg64::seeded(&state_.generator_seed, 1);
  if (is_seeded_ && (seeds_again || !has_reset_)) {
    game_.load_and_reset(state_.game_seed);
  } else {
    game_.reset();
  }
  state_.score = state_.agent_frames = 0;
  has_reset_ = true;
  screens_.reset();
}

void EpisodeStart::play_noops() {
  const bool in_steps = conventions_.noops == Noops::kWholeSteps;
  for (std::uint32_t left = count_noops(); left > 0; --left) {
    if (!(in_steps ? play_step(kNoop) : play_frame(kNoop))) reset_game();
  }
}

std::uint32_t EpisodeStart::count_noops() {
  const std::uint32_t most = options_.noop_max;
  if (most == 0) return 0;
  switch (conventions_.noops) {
    case Noops::kBelowMax: return std::max<std::uint32_t>(twister_below(most), fires_) - fires_;
    case Noops::kUpToMax: return twister_below(most) + 1 - fires_;
    case Noops::kZeroOrMore: return generator_.below(most + 1);
    default: return most > 1 ? 1 + generator_.below(most) : 1;
  }
}

// The uniform_int_distribution of GCC's library, with which the references' Linux wheels are built.
std::uint32_t EpisodeStart::twister_below(std::uint32_t count) {
  const std::uint32_t biased = -count % count;
  // A generator that a snapshot has filled with zeros would be rejected for ever.
  for (int tries = 1;; ++tries) {
    const std::uint64_t scaled = std::uint64_t{state_.noop_random.next()} * count;
    if (static_cast<std::uint32_t>(scaled) >= biased || tries == 100) return scaled >> 32;
  }
}

void EpisodeStart::fire() {
  if (!fires_) return;
  switch (conventions_.fire) {
    case Fire::kBeforeNoops:
    case Fire::kAfterNoops: play_frame(kFire); break;
    case Fire::kTwoFrames:
      if (!play_frame(kFire)) reset_game();
      if (!play_frame(pipeline_.actions()[2])) reset_game();
      break;
    case Fire::kTwoSteps:
      for (const Action action : {kFire, pipeline_.actions()[2]}) {
        const bool goes_on = play_step(action);
        const bool lost_life = pipeline_.has_lost_life(state_) && options_.episodic_life;
        // The wrappers return what the second step showed, whatever they do after it.
        if (action != kFire) show();
        if (!goes_on) {
          new_game();
        } else if (lost_life) {
          next_life_in_steps();
        }
      }
  }
}

void EpisodeStart::next_life_in_steps() {
  if (!play_step(kNoop) && conventions_.checks_next_life) new_game();
}

bool EpisodeStart::play_frame(Action action) {
  state_.score += game_.act(action, 1, /*seen=*/false);
  screens_.reset();
  return can_go_on();
}

bool EpisodeStart::play_step(Action action) {
  state_.lives = game_.lives();
  screens_ = pipeline_.play(state_, {action}, /*by_agent=*/false, generator_).screens;
  return can_go_on();
}

void EpisodeStart::show() {
  if (std::exchange(is_shown_, true)) return;
  if (screens_) return pipeline_.observer().show_step(game_, *screens_, state_.memory);
  pipeline_.observer().show_screen(game_, state_.memory);
}

void EpisodeStart::finish() {
  show();
  if (has_reset_ || !conventions_.noops_each_life) pipeline_.observer().start_stack(state_.memory);
  state_.lives = game_.lives();
  state_.is_over = false;
}

}  // namespace envbatch::ENVBATCH_ISA::atari
