// Games on a board, in which something sinks by one row a step.
#pragma once

#include "families/bsuite/game.hpp"

namespace envbatch::ENVBATCH_ISA::bsuite {

// A paddle on the last row must be under a ball when it lands.
struct Catch {
  struct State {
    std::int32_t ball_x = 0, ball_y = 0, paddle_x = 0;
    double total_regret = 0;
    RandomState random;

    void list(FieldList fields) {
      fields.add("ball_x", ball_x), fields.add("ball_y", ball_y), fields.add("paddle_x", paddle_x);
      fields.add("total_regret", total_regret);
      random.list(fields, "rng");
    }
  };

  explicit Catch(const Settings& settings)
      : rows(settings.count("rows", 2, kMostSide)),
        columns(settings.count("columns", 1, kMostSide)) {}

  void start(State& it, std::uint32_t seed) const { it.random.seed(seed); }

  void reset(State& it) const {
    it.ball_x = static_cast<std::int32_t>(it.random.randint(0, columns));
    it.ball_y = 0, it.paddle_x = columns / 2;
  }

  Transition step(State& it, std::int32_t action) const {
    it.paddle_x = std::clamp(it.paddle_x + action - 1, 0, columns - 1);
    it.ball_y = std::min(it.ball_y + 1, rows - 1);
    if (it.ball_y < rows - 1) return {0, false};
    const double reward = it.paddle_x == it.ball_x ? 1 : -1;
    it.total_regret += 1 - reward;
    return {reward, true};
  }

  void observe(const State& it, float* board) const {
    std::fill_n(board, rows * columns, 0);
    board[it.ball_y * columns + it.ball_x] = board[(rows - 1) * columns + it.paddle_x] = 1;
  }

  bool is_sound(const State& it) const {
    return is_within(it.ball_x, columns) && is_within(it.paddle_x, columns) &&
           is_within(it.ball_y, rows);
  }

  const std::int32_t actions = 3, rows, columns;
};

// Only a diver that swims right at every depth finds the treasure, and each stroke right costs.
struct DeepSea {
  struct State {
    std::int32_t row = 0, column = 0;
    std::uint8_t bad_episode = false;
    std::int64_t total_bad_episodes = 0;
    double denoised_return = 0;
    RandomState random;

    void list(FieldList fields) {
      fields.add("row", row), fields.add("column", column), fields.add("bad_episode", bad_episode);
      fields.add("total_bad_episodes", total_bad_episodes);
      fields.add("denoised_return", denoised_return);
      random.list(fields, "rng");
    }
  };

  explicit DeepSea(const Settings& settings)
      : rows(settings.count("size", 1, kMostSide)),
        columns(rows),
        rightwards_(settings.list("action_mapping")),
        stroke_cost_(settings.number("unscaled_move_cost") / rows),
        is_calm_(settings.number("deterministic") != 0) {
    if (rightwards_.size() != std::size_t(rows) * rows)
      throw std::invalid_argument("its map is odd");
  }

  void start(State& it, std::uint32_t seed) const { it.random.seed(seed); }
  void reset(State& it) const { it.row = it.column = 0, it.bad_episode = false; }

  Transition step(State& it, std::int32_t action) const {
    const std::int32_t edge = rows - 1;
    it.row = std::min(it.row, edge);
    const bool goes_right = action == rightwards_[it.row * columns + it.column];
    double reward = goes_right && it.column == edge;
    it.denoised_return += reward;
    if (!is_calm_ && it.row == edge && (it.column == 0 || it.column == edge)) {
      reward += it.random.standard_normal();
    }
    if (goes_right) {
      // The current is drawn even in a calm sea.
      const bool gains = it.random.random() > 1.0 / rows || is_calm_;
      it.column = std::min(it.column + gains, edge);
      reward -= stroke_cost_;
    } else {
      it.bad_episode |= it.row == it.column;
      it.column = std::max(it.column - 1, 0);
    }
    const bool is_over = ++it.row == rows;
    it.total_bad_episodes += is_over && it.bad_episode;
    return {reward, is_over};
  }

  void observe(const State& it, float* board) const {
    std::fill_n(board, rows * columns, 0);
    if (it.row < rows) board[it.row * columns + it.column] = 1;
  }

  bool is_sound(const State& it) const {
    return is_within(it.row, rows + 1) && is_within(it.column, columns) &&
           it.total_bad_episodes < std::int64_t{1} << 62;
  }

  const std::int32_t actions = 2, rows, columns;

 private:
  const std::vector<double> rightwards_;  // the action that goes right, in each cell
  const double stroke_cost_;
  const bool is_calm_;
};

}  // namespace envbatch::ENVBATCH_ISA::bsuite
