// Which part of the television's picture a game shows, and how.
#pragma once

namespace envbatch::ENVBATCH_ISA::atari {

inline constexpr int kScreenWidth = 160;
inline constexpr int kMaxScreenRows = 250;
inline constexpr int kMaxFirstLine = 64;

struct Display {
  bool pal = false;
  int first_line = 34;  // at most kMaxFirstLine
  int rows = 210;       // at most kMaxScreenRows
  bool hmove_bar = true;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
