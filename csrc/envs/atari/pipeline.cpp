#include "envs/atari/pipeline.hpp"

#include <algorithm>
#include <utility>

#include "envs/atari/opening.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

void Player::list(FieldList fields) {
  game.list(fields);
  noop_random.list(fields, "noop_random");
  fields.add("newest_frame", film.newest);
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
      camera_(options_, setup_.facts()),
      actions_(options_.full_action_space ? setup_.facts().legal_actions
                                          : setup_.facts().minimal_actions) {}

void Pipeline::offer_all_actions() {
  actions_.clear();
  for (int action = 0; action < kActionCount; ++action) {
    actions_.push_back(static_cast<Action>(action));
  }
}

void Pipeline::seed(Player& player, const std::uint32_t* words, std::size_t count,
                    Pcg64& generator) const {
  const std::uint64_t hash = expand_seed(words, count)[0];
  player.is_newly_seeded = true;
  generator = Pcg64::seeded(words, count);
  switch (options_.conventions.seeding) {
    case Seeding::kHashed:
      player.generator_seed = static_cast<std::uint32_t>(hash);
      player.game_seed = static_cast<std::uint32_t>(hash >> 32);
      generator = Pcg64::seeded(&player.generator_seed, 1);
      break;
    case Seeding::kPlain: {
      // The references take only one word. Cutting a longer seed would repeat a shorter one.
      const bool fits = std::all_of(words + 1, words + count, [](auto word) { return word == 0; });
      player.game_seed = fits ? words[0] : static_cast<std::uint32_t>(hash);
      player.noop_random.seed(player.game_seed);
      break;
    }
    case Seeding::kDrawn: player.game_seed = generator.below(1U << 31); break;
  }
}

void Pipeline::start_game(Player& player, Pcg64& generator) const {
  Opening(*this, player, generator).start_game();
}

bool Pipeline::start_life(Player& player, Pcg64& generator) const {
  return Opening(*this, player, generator).start_life();
}

Pipeline::Outcome Pipeline::step(Player& player, Move move, bool is_out_of_time,
                                 Pcg64& generator) const {
  const Played played = play(player, move, /*by_agent=*/true, generator);
  camera_.wind_on(player.film);
  camera_.show_step(player.game, played.shots, player.film);

  const bool lost_life = has_lost_life(player) || played.lost_life;
  bool terminated = player.game.terminated() || (lost_life && options_.episodic_life);
  bool truncated = is_capped(player);
  player.is_over = player.game.terminated() || truncated || is_out_of_time;
  const bool goes_on = lost_life && options_.life_loss_info && !terminated && !player.is_over;
  terminated |= goes_on;
  if (options_.conventions.tie == Tie::kTerminated) truncated &= !terminated;
  if (options_.conventions.tie == Tie::kTruncated) terminated &= !truncated && !is_out_of_time;

  return {options_.clips_rewards ? std::clamp<std::int64_t>(played.reward, -1, 1) : played.reward,
          static_cast<std::uint8_t>(terminated * kTerminated | truncated * kTruncated |
                                    goes_on * kGoesOn)};
}

Pipeline::Played Pipeline::play(Player& player, Move move, bool by_agent, Pcg64& generator) const {
  const Conventions& conventions = options_.conventions;
  const bool stops_early = conventions.last_picture != LastPicture::kScreen;
  const bool watches_lives =
      by_agent && options_.episodic_life && conventions.life_loss != LifeLoss::kAfterStep;
  std::uint32_t frames_left = options_.least_skip;
  if (options_.skip_choices > 1) frames_left += generator.below(options_.skip_choices);

  Played played;
  for (bool stop = false; !stop && frames_left-- > 0;) {
    const bool wanted = camera_.wants(frames_left);
    played.reward += player.game.act(move.action, move.strength, wanted);
    player.agent_frames += by_agent;
    played.lost_life = watches_lives && has_lost_life(player);
    stop = stops_early && (player.game.terminated() || is_capped(player) || played.lost_life);
    if (wanted && !(stop && conventions.last_picture == LastPicture::kUnseen)) {
      camera_.take(player.game, frames_left, player.film, played.shots);
    }
  }
  player.score += played.reward;
  return played;
}

bool Pipeline::is_capped(const Player& player) const {
  if (options_.conventions.cap == Cap::kWholeGame) return player.game.truncated();
  return options_.max_frames > 0 &&
         player.agent_frames >= static_cast<std::uint64_t>(options_.max_frames);
}

bool Pipeline::has_lost_life(Player& player) const {
  const std::int32_t lives = player.game.lives();
  const bool fell = lives < std::exchange(player.lives, lives);
  return fell && (lives > 0 || options_.conventions.life_loss == LifeLoss::kAtOnceToZero);
}

const char* Pipeline::fault(const Player& player) const {
  if (player.identity != options_.identity) return "it is of another game, mode or difficulty";
  if (!camera_.accepts(player.film)) return "the newest frame is not in the stack";
  return player.game.fault();
}

}  // namespace envbatch::ENVBATCH_ISA::atari
