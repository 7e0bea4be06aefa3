// Gathers neighbouring envs that can advance together.
#pragma once

#include <array>
#include <utility>

#include "single/layer.hpp"

namespace envbatch::single {

class Teams {
 public:
  void add(Teammate* env, std::size_t lanes) {
    const bool is_full = count_ == lanes || count_ == team_.size();
    if (count_ > 0 && (is_full || env->team() != team_[0]->team())) advance();
    team_[count_++] = env;
  }

  // Those that are still waiting.
  void advance() {
    if (count_ > 0) team_[0]->advance(team_.data(), std::exchange(count_, 0));
  }

 private:
  std::array<Teammate*, 16> team_;
  std::size_t count_ = 0;
};

}  // namespace envbatch::single
