// The rules that a reading of memory cannot express, mostly because they remember something.
// Without an `ends` reading, nothing but its special rule changes whether a game has ended.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "families/atari/games/rules.hpp"

namespace envbatch::ENVBATCH_ISA::atari::special {

// Shared by several games.

template <int Modulus> void score_wraps(const Memory&, const GameStatus&, GameStatus& now) {
  if (now.reward < 0) now.reward += Modulus;
}

inline void no_penalties(const Memory&, const GameStatus&, GameStatus& now) {
  now.reward = std::max(now.reward, 0);
}

inline void at_most_one(const Memory&, const GameStatus&, GameStatus& now) {
  now.reward = std::min(now.reward, 1);
}

// For games that put something else in the score's bytes when they end.
inline void end_hides_score(const Memory&, const GameStatus& before, GameStatus& now) {
  if (!now.ended) return;
  now.score = before.score;
  now.reward = 0;
}

// Parts of the rules below.

inline void finish(GameStatus& now, int reward) {
  now.reward = reward;
  now.ended = true;
}

// Whether `condition` has held on any frame so far. Uses the first note.
inline bool has_held(bool condition, GameStatus& now) { return (now.notes[0] |= condition) != 0; }

// Whether `byte` has just gone `from` one value `to` another. Uses the first note.
inline bool went(int byte, int from, int to, GameStatus& now) {
  return std::exchange(now.notes[0], byte) == from && byte == to;
}

// One game each.

// The only reward is for bringing the chalice home.
inline void adventure(const Memory& m, const GameStatus&, GameStatus& now) {
  now.reward = has_held(m[0xB9] == 0x12, now);
}

inline void backgammon(const Memory& m, const GameStatus&, GameStatus& now) {
  const int player_off = -m.signed_byte(0x80);
  const int computer_off = m.signed_byte(0x8E);
  int player = player_off;
  int computer = computer_off;
  for (int point = 0x81; point <= 0x9B; ++point) {
    if (point == 0x8E) continue;
    const int pieces = m.signed_byte(point);
    (pieces < 0 ? player : computer) += std::abs(pieces);
  }
  if (player != 15 || computer != 15) return;  // a piece is in the air
  if (player_off == 15 || computer_off == 15) finish(now, player_off == 15 ? 1 : -1);
}

// The counter also drops for a while between sectors; only a drop during a death is one.
inline void beam_rider(const Memory& m, const GameStatus& before, GameStatus& now) {
  if (now.lives == before.lives - 1 && m[0x8C] != 1) now.lives = before.lives;
}

inline void breakout(const Memory&, const GameStatus&, GameStatus& now) {
  now.ended = has_held(now.lives == 5, now) && now.lives == 0;
}

inline void casino(const Memory& m, const GameStatus& before, GameStatus& now) {
  if (m[0xD4] == 3) {  // poker solitaire, which has no chips to lose
    now.ended = now.score > 0 && m[0x9E] == 0xAA;
    return;
  }
  const bool betting = m[0xD3] & 0x80;
  now.ended = now.score == 0 || (betting && m.bcd(0x9E) > 0);
  if (betting) now.reward = before.reward;
}

inline void chopper_command(const Memory& m, const GameStatus&, GameStatus& now) {
  now.ended = has_held(m[0xC2] & 1, now) && now.lives == 0;
}

// The game starts again by itself, which shows as a fall in the level or the score.
inline void darkchambers(const Memory& m, const GameStatus& before, GameStatus& now) {
  std::int32_t& level = now.notes[0];
  if (m[0xD5] < level || now.score < before.score) {
    now.score = before.score;
    finish(now, 0);
  }
  level = std::max(level, m[0xD5]);
  if ((m[0xCA] & 0x1F) == 0) now.ended = true;
}

inline void freeway(const Memory&, const GameStatus&, GameStatus& now) {
  now.reward = std::clamp(now.reward, 0, 1);
}

inline void hangman(const Memory& m, const GameStatus&, GameStatus& now) {
  const bool out_of_time = went(m[0xF1], 255, 0, now);
  now.ended = out_of_time || now.reward != 0;
}

// The score counts matches lit, and each costs a point.
inline void haunted_house(const Memory& m, const GameStatus&, GameStatus& now) {
  now.reward = (m[0x99] == 0x44 ? 100 : 0) - (now.reward != 0);
}

// The money that the player starts with is no reward.
inline void journey_escape(const Memory&, const GameStatus&, GameStatus& now) {
  if (now.reward == 50'000) now.reward = 0;
}

// A hole pays the strokes saved on its par. The game shows the par at the tee, and otherwise a dial
// of strokes that runs on from hole to hole and falls back to zero when it is full.
class Scorecard {
 public:
  // Snapshots hold the hole's strokes as three terms, of which the first is the dial.
  explicit Scorecard(const Notes& notes)
      : hole_(notes[0]), par_(notes[1]), dial_(notes[2]), strokes_(dial_ + notes[3] - notes[4]) {}
  Notes notes() const { return {hole_, par_, dial_, strokes_ - dial_, 0}; }

  bool is_at(int hole) const { return hole == hole_; }

  // Gives what the hole that was being played has earned.
  int move_to(int hole) {
    hole_ = hole;
    const int strokes = std::exchange(strokes_, 0);
    return strokes > 0 ? par_ - strokes : 0;
  }

  void see_par(int par) { par_ = par; }
  void see_dial(int dial) {
    strokes_ += dial < dial_ ? dial : dial - dial_;
    dial_ = dial;
  }

 private:
  std::int32_t hole_, par_, dial_, strokes_;
};

inline void miniature_golf(const Memory& m, const GameStatus&, GameStatus& now) {
  constexpr int kClubhouse = 0;
  const int hole = m.bcd(0xAF), par = m.bcd(0x88);
  Scorecard card(now.notes);
  if (!card.is_at(hole)) {
    now.reward = card.move_to(hole);
    now.ended |= hole == kClubhouse;
  }
  par > 0 ? card.see_par(par) : card.see_dial(m.bcd(0x87));
  now.notes = card.notes();
}

// The game is over when it has long been nobody's turn.
inline void othello(const Memory& m, const GameStatus&, GameStatus& now) {
  std::int32_t& idle_frames = now.notes[0];
  idle_frames = m[0xC0] == 0 ? idle_frames + 1 : 0;
  now.ended = idle_frames > 50;
}

// The game's counter starts at 2 and falls to -2. ALE takes no notice of extra lives.
inline void qbert(const Memory& m, const GameStatus& before, GameStatus& now) {
  const int counter = m.signed_byte(0x88);
  const int previous = 2 - std::exchange(now.notes[0], 2 - counter);
  now.ended = counter == -2 || (previous == -1 && counter == 2);
  if (counter == previous - 1) --now.lives;
  end_hides_score(m, before, now);
}

inline void riverraid(const Memory& m, const GameStatus&, GameStatus& now) {
  now.ended = went(m[0xC0], 0x59, 0x58, now);
}

inline void star_gunner(const Memory& m, const GameStatus&, GameStatus& now) {
  if (has_held(m[0x87] == 5, now)) now.lives = m.low(0x87);
}

// The only reward is for what remains of 100 minutes.
inline void superman(const Memory& m, const GameStatus&, GameStatus& now) {
  if (now.ended) now.reward = 5999 - 60 * m.bcd(0xE3) - m.bcd(0xE2);
}

// The score is the lead in games. A point that wins a game is paid once.
inline void tennis(const Memory& m, const GameStatus&, GameStatus& now) {
  const int lead_in_points = m[0xC5] - m[0xC6];
  const int gain = lead_in_points - std::exchange(now.notes[0], lead_in_points);
  if (now.reward == 0) now.reward = gain;
  const int most_games = std::max(m[0xC7], m[0xC8]);
  now.ended = m[0xC7] == 7 || m[0xC8] == 7 || (most_games >= 6 && std::abs(now.score) >= 2);
}

inline void tetris(const Memory& m, const GameStatus& before, GameStatus& now) {
  no_penalties(m, before, now);
  if (now.ended) now.score = 0;
}

inline void tic_tac_toe_3d(const Memory& m, const GameStatus&, GameStatus& now) {
  if (m[0xFF] == 0xF3 && m[0xFE] == 0x10) finish(now, m[0xE1] == 8 ? 1 : -1);
  bool full = true;
  for (int square = 0x9A; square <= 0xD9; ++square) full &= m[square] != 0;
  if (full) now.ended = true;
}

inline void time_pilot(const Memory& m, const GameStatus&, GameStatus& now) {
  if (m.low(0x80) == 2) now.lives = (m[0x8B] & 7) + 1;
}

inline void video_checkers(const Memory& m, const GameStatus&, GameStatus& now) {
  bool black = false;
  bool white = false;
  for (int square = 0x80; square <= 0xA2; ++square) {
    if ((square - 0x80) % 9 == 8) continue;  // the gaps between pairs of rows
    black |= m[square] == 0x10 || m[square] == 0x20;
    white |= m[square] == 0x90 || m[square] == 0xA0;
  }
  const int win = m.mode >= 11 ? -1 : 1;  // those modes are losing checkers
  if (!black || !white) finish(now, black ? win : -win);
}

inline void video_chess(const Memory& m, const GameStatus&, GameStatus& now) {
  if (m[0xE1] == 0x82 && m[0xEE] <= 1) finish(now, m[0xEE] == 0 ? 1 : -1);
}

inline void video_cube(const Memory& m, const GameStatus&, GameStatus& now) {
  now.ended = now.score == 6;
  if (went(m[0xDB], 255, 0, now)) finish(now, -1);  // out of time
}

inline void wizard_of_wor(const Memory& m, const GameStatus&, GameStatus& now) {
  if ((m[0xD7] & 1) == 0) now.lives = m.low(0x8D);
}

inline void word_zapper(const Memory& m, const GameStatus& before, GameStatus& now) {
  if (m[0xCF] == 0) now = before;
}

}  // namespace envbatch::ENVBATCH_ISA::atari::special
