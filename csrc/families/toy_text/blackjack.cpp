#include <algorithm>
#include <array>

#include "core/object_envs.hpp"

namespace envbatch::ENVBATCH_ISA {

// Twenty-one against a dealer who stands on 17, from an endless deck (Sutton and Barto, 2018).
class Blackjack {
 public:
  struct Hand {
    // Ace is 1 and the rest of the array is 0. Twenty-two aces are the longest hand, and bust.
    std::array<std::uint8_t, 24> cards{};

    void draw(Pcg64& random) {
      // The last place is spare, so that a restored hand of any length has somewhere to draw to.
      *std::find(cards.begin(), cards.end() - 1, 0) = std::min(random.below(13) + 1, 10u);
    }
    int hard_total() const {
      int total = 0;
      for (int card : cards) total += card;
      return total;
    }
    bool has_usable_ace() const {
      return std::count(cards.begin(), cards.end(), 1) > 0 && hard_total() <= 11;
    }
    int total() const { return hard_total() + 10 * has_usable_ace(); }
    bool is_bust() const { return hard_total() > 21; }
    int score() const { return is_bust() ? 0 : total(); }
    bool is_natural() const { return cards[2] == 0 && total() == 21; }
  };

  struct State {
    Hand player, dealer;
    // The look of the dealer's open card. Only the renderer shows it, but choosing it takes draws.
    std::uint8_t suit = 0;  // clubs, diamonds, hearts, spades
    std::uint8_t rank = 0;  // 0 is the ace and 12 the king
    std::uint8_t natural_pays_more = false;
    std::uint8_t natural_always_wins = false;
  };

  explicit Blackjack(const Setup&) {}

  Description describe() const {
    return {ActionSpace::discrete(2),
            {column<std::int64_t>("player_total"), column<std::int64_t>("dealer_card"),
             column<std::int64_t>("usable_ace")},
            /*infos=*/{},
            /*reset_options=*/{},
            /*step_nanoseconds=*/60};
  }

  void reset(State& game, const double*, Pcg64& random) const {
    for (Hand* hand : {&game.dealer, &game.player}) {
      *hand = {};
      hand->draw(random);
      hand->draw(random);
    }
    const int open_card = game.dealer.cards[0];
    game.suit = random.below(4);
    game.rank = open_card == 10 ? 10 + random.below(3) : open_card - 1;
  }

  Transition step(State& game, std::int32_t hits, Pcg64& random) const {
    if (hits) {
      game.player.draw(random);
      const bool bust = game.player.is_bust();
      return {bust ? -1.0 : 0.0, bust};
    }
    while (game.dealer.total() < 17) game.dealer.draw(random);

    const int lead = game.player.score() - game.dealer.score();
    double reward = (lead > 0) - (lead < 0);
    if (game.player.is_natural()) {
      if (game.natural_always_wins && !game.dealer.is_natural()) reward = 1;
      if (!game.natural_always_wins && game.natural_pays_more && lead > 0) reward = 1.5;
    }
    return {reward, true};
  }

  void observe(const State& game, Row row) const {
    *row.in<std::int64_t>(0) = game.player.total();
    *row.in<std::int64_t>(1) = game.dealer.cards[0];
    *row.in<std::int64_t>(2) = game.player.has_usable_ace();
  }

  static void list(State& game, FieldList fields) {
    fields.add("player", game.player.cards);
    fields.add("dealer", game.dealer.cards);
    fields.add("suit", game.suit);
    fields.add("rank", game.rank);
    fields.add("natural_pays_more", game.natural_pays_more);
    fields.add("natural_always_wins", game.natural_always_wins);
  }

  const char* fault(const State& game) const {
    for (const Hand* hand : {&game.dealer, &game.player}) {
      if (*std::max_element(hand->cards.begin(), hand->cards.end()) > 10) {
        return "there is no such card";
      }
    }
    return game.suit > 3 || game.rank > 12 ? "there is no such card" : nullptr;
  }
};

std::unique_ptr<Envs> make_blackjack(const Setup& setup) {
  return make_object_envs<Blackjack>(setup);
}

}  // namespace envbatch::ENVBATCH_ISA
