// A single env on the installed MuJoCo.
#include "families/mujoco/task_layer.hpp"

namespace envbatch::mujoco {
namespace {

class ReferenceLayer final : public TaskLayer {
 public:
  using TaskLayer::TaskLayer;

  double nanoseconds() const override { return kFrameNanoseconds * frames_; }

 private:
  Vector take_step(const single::Action& action) override {
    const Vector before = task_->mark(physics_);
    physics_.advance(action_of(action));
    // Whatever the task reads, a script may read the forces from the env's data.
    physics_.find_body_forces();
    return before;
  }
};

}  // namespace

std::shared_ptr<single::Layer> make_reference_layer(std::shared_ptr<single::Chain> chain,
                                                    const Setup& setup,
                                                    single::Reward::Kind reward_kind) {
  return std::make_shared<ReferenceLayer>(std::move(chain), setup, reward_kind);
}

}  // namespace envbatch::mujoco
