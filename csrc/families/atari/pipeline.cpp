#include "families/atari/pipeline.hpp"

#include <algorithm>
#include <utility>

#include "families/atari/episode_start.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

void EnvState::list(FieldList fields) {
  game.list(fields);
  noop_random.list(fields, "noop_random");
  fields.add("newest_frame", memory.newest);
  fields.add("game_identity", identity);
  fields.add("game_seed", game_seed);
  fields.add("generator_seed", generator_seed);
  fields.add("is_newly_seeded", is_newly_seeded);
  fields.add("is_over", is_over);
  fields.add("lives_last_seen", lives);
  fields.add("summed_rewards", score);
  fields.add("agent_frames", agent_frames);
}

Pipeline::Pipeline(Options options)
    : options_(std::move(options)),
      setup_(options_.game),
      observer_(options_, setup_.facts()),
      actions_(options_.full_action_space ? setup_.facts().legal_actions
                                          : setup_.facts().minimal_actions) {}

void Pipeline::offer_all_actions() {
  actions_.clear();
  for (int action = 0; action < kActionCount; ++action) {
    actions_.push_back(static_cast<Action>(action));
  }
}

void Pipeline::seed(EnvState& state, const std::uint32_t* words, std::size_t count,
                    Pcg64& generator) const {
  const std::uint64_t hash = expand_seed(words, count)[0];
  state.is_newly_seeded = true;
  generator = Pcg64::seeded(words, count);
  switch (options_.conventions.seeding) {
    case Seeding::kHashed:
      state.generator_seed = static_cast<std::uint32_t>(hash);
      state.game_seed = static_cast<std::uint32_t>(hash >> 32);
      generator = Pcg64::seeded(&state.generator_seed, 1);
      break;
    case Seeding::kPlain: {
      // The references take only one word. Cutting a longer seed would repeat a shorter one.
      const bool fits = std::all_of(words + 1, words + count, [](auto word) { return word == 0; });
      state.game_seed = fits ? words[0] : static_cast<std::uint32_t>(hash);
      state.noop_random.seed(state.game_seed);
      break;
    }
    case Seeding::kDrawn: state.game_seed = generator.below(1U << 31); break;
  }
}

void Pipeline::start_game(EnvState& state, Pcg64& generator) const {
  EpisodeStart(*this, state, generator).start_game();
}

bool Pipeline::start_life(EnvState& state, Pcg64& generator) const {
  return EpisodeStart(*this, state, generator).start_life();
}

Pipeline::Outcome Pipeline::step(EnvState& state, Move move, bool is_out_of_time,
                                 Pcg64& generator) const {
  const Played played = play(state, move, /*by_agent=*/true, generator);
  observer_.advance_stack(state.memory);
  observer_.show_step(state.game, played.screens, state.memory);

  const bool lost_life = has_lost_life(state) || played.lost_life;
  bool terminated = state.game.terminated() || (lost_life && options_.episodic_life);
  bool truncated = is_capped(state);
  state.is_over = state.game.terminated() || truncated || is_out_of_time;
  const bool goes_on = lost_life && options_.life_loss_info && !terminated && !state.is_over;
  terminated |= goes_on;
  if (options_.conventions.tie == Tie::kTerminated) truncated &= !terminated;
  if (options_.conventions.tie == Tie::kTruncated) terminated &= !truncated && !is_out_of_time;

  return {options_.clips_rewards ? std::clamp<std::int64_t>(played.reward, -1, 1) : played.reward,
          static_cast<std::uint8_t>(terminated * kTerminated | truncated * kTruncated |
                                    goes_on * kGoesOn)};
}

Pipeline::Played Pipeline::play(EnvState& state, Move move, bool by_agent, Pcg64& generator) const {
  const Conventions& conventions = options_.conventions;
  const bool stops_early = conventions.last_picture != LastPicture::kScreen;
  const bool watches_lives =
      by_agent && options_.episodic_life && conventions.life_loss != LifeLoss::kAfterStep;
  std::uint32_t frames_left = options_.least_skip;
  if (options_.skip_choices > 1) frames_left += generator.below(options_.skip_choices);

  Played played;
  for (bool stop = false; !stop && frames_left-- > 0;) {
    const bool wanted = observer_.wants(frames_left);
    played.reward += state.game.act(move.action, move.strength, wanted);
    state.agent_frames += by_agent;
    played.lost_life = watches_lives && has_lost_life(state);
    stop = stops_early && (state.game.terminated() || is_capped(state) || played.lost_life);
    if (wanted && !(stop && conventions.last_picture == LastPicture::kUnseen)) {
      observer_.take(state.game, frames_left, state.memory, played.screens);
    }
  }
  state.score += played.reward;
  return played;
}

bool Pipeline::is_capped(const EnvState& state) const {
  if (options_.conventions.cap == Cap::kWholeGame) return state.game.truncated();
  return options_.max_frames > 0 &&
         state.agent_frames >= static_cast<std::uint64_t>(options_.max_frames);
}

bool Pipeline::has_lost_life(EnvState& state) const {
  const std::int32_t lives = state.game.lives();
  const bool fell = lives < std::exchange(state.lives, lives);
  return fell && (lives > 0 || options_.conventions.life_loss == LifeLoss::kAtOnceToZero);
}

const char* Pipeline::fault(const EnvState& state) const {
  if (state.identity != options_.identity) return "it is of another game, mode or difficulty";
  if (!observer_.accepts(state.memory)) return "the newest frame is not in the stack";
  return state.game.fault();
}

}  // namespace envbatch::ENVBATCH_ISA::atari
