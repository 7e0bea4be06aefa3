// A task with its clock, and with the shape in which its observations are wanted.
#pragma once

#include "families/dm_control/task.hpp"

namespace envbatch::dm_control {

// A rough cost on MuJoCo for the smallest model, which is already worth a thread.
inline constexpr double kFrameNanoseconds = 5'000;

// dm_env's numbers for the kinds of step.
enum StepType : std::uint8_t { kFirst, kMiddle, kLast };

// An env's share of one step of the caller's, which is `repeats` of the task's or fewer.
struct Play {
  double* steps;  // of the task's, in this episode
  double reward = 0;
  bool is_last = false;
};

class Rules {
 public:
  explicit Rules(const Setup& setup);

  // Call it after each of the task's steps.
  void count(const Scene& scene, Play& play) const {
    play.reward += task->reward(scene);
    play.is_last = ++*play.steps >= step_limit_;
  }

  void observe(const Scene& scene, Numbers values) const {
    Observation observation(values);
    task->observe(scene, observation);
    observation.require_complete();
  }

  // From the task's order to that of `entries`. `row_of` gives the place of each of those.
  template <class RowOf> void lay_out(Numbers values, const RowOf& row_of) const {
    for (const Piece& piece : pieces_) {
      std::copy_n(values.begin() + piece.from, piece.size, row_of(piece.entry) + piece.to);
    }
  }

  const std::unique_ptr<Task> task;
  const std::string name;
  const int frames, repeats;
  const std::size_t observation_size;
  std::vector<Column> entries;

 private:
  struct Piece {
    std::size_t entry, to, from, size;
  };

  const double step_limit_;
  std::vector<Piece> pieces_;
};

}  // namespace envbatch::dm_control
