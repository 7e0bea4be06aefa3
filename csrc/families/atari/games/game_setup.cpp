// Finds a game by its name, checks its options, and does the work that no seed changes.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "families/atari/games/game.hpp"

namespace envbatch::ENVBATCH_ISA::atari {
namespace {

std::string spell(const std::string& name) { return name; }
std::string spell(int number) { return std::to_string(number); }

template <class T> std::string spell_choices(const std::vector<T>& choices) {
  std::string text = spell(choices[0]);
  for (std::size_t index = 1; index < choices.size(); ++index) {
    text += (index + 1 < choices.size() ? ", " : " or ") + spell(choices[index]);
  }
  return text;
}

const Rules& rules_of(std::string_view name) {
  for (const Rules* rules : all_rules()) {
    if (rules->name == name) return *rules;
  }
  throw std::invalid_argument("there is no Atari game '" + std::string(name) + "'. Choose " +
                              spell_choices(game_names()) + ".");
}

int checked(const std::string& game, const char* what, std::optional<int> choice,
            const std::vector<int>& choices, int fallback) {
  if (choice && std::find(choices.begin(), choices.end(), *choice) == choices.end()) {
    throw std::invalid_argument(game + " has no " + what + " " + spell(*choice) + ". Choose " +
                                spell_choices(choices) + ".");
  }
  return choice.value_or(fallback);
}

// ALE takes the probability as a float and keeps it as text, with six significant digits.
double checked_probability(double probability) {
  char text[32];
  if (!(probability >= 0 && probability <= 1)) {
    std::snprintf(text, sizeof(text), "%g", probability);
    throw std::invalid_argument("repeat_action_probability is " + std::string(text) +
                                ", but must be from 0 to 1.");
  }
  std::snprintf(text, sizeof(text), "%g", static_cast<float>(probability));
  return std::strtof(text, nullptr);
}

}  // namespace

std::vector<std::string> game_names() {
  std::vector<std::string> names;
  for (const Rules* rules : all_rules()) names.emplace_back(rules->name);
  return names;
}

GameFacts game_facts(std::string_view name) {
  const Rules& rules = rules_of(name);
  std::vector<int> modes;
  for (const ModeRun& run : rules.modes) {
    for (int mode = run.first; mode <= run.last; mode += run.step) {
      for (int variant = 0; variant < run.variants; ++variant) modes.push_back(mode + variant);
    }
  }
  return {rules.minimal_actions.list<Action>(),
          rules.legal_actions.list<Action>(),
          modes,
          rules.difficulties.list<int>(),
          rules.display.rows,
          rules.display.pal};
}

GameSetup::GameSetup(GameOptions options)
    : rules_(rules_of(options.name)),
      facts_(game_facts(options.name)),
      cartridge_(std::move(options.rom), rules_.cartridge),
      mode_(checked(options.name, "mode", options.mode, facts_.modes, facts_.modes[0])),
      // Backgammon starts at 0 too, although that cannot be chosen for it.
      difficulty_(checked(options.name, "difficulty", options.difficulty, facts_.difficulties, 0)),
      repeat_action_probability_(checked_probability(options.repeat_action_probability)),
      max_episode_frames_(options.max_episode_frames) {
  Game game(*this);
  for (; shared_stages_ < Game::kStages; ++shared_stages_) {
    game.advance_to(shared_stages_);
    if (game.seed_mattered_) break;
    game.settle();
    shared_start_ = std::make_unique<Game>(game);
  }
}

GameSetup::~GameSetup() = default;

}  // namespace envbatch::ENVBATCH_ISA::atari
