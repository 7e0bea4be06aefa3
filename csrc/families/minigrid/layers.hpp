// A single env, and MiniGrid's own wrappers.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "families/minigrid/play.hpp"
#include "single/layer.hpp"

namespace envbatch::minigrid {

// Its observations have the image, the direction and the mission, in that order.
class WorldLayer final : public single::Layer {
 public:
  WorldLayer(std::shared_ptr<single::Chain> chain, const std::string& level, int view,
             std::vector<std::string> missions, bool has_numpy_direction);

  const World& world() const { return world_; }
  int view() const { return view_; }
  // Throws std::invalid_argument, with the reason, for one that is unsafe.
  void take(World world, bool has_begun);

  bool can_step(const single::Action& action) const override;
  bool can_reset() const override { return true; }
  single::Outcome step(const single::Action& action, bool is_seen) override;
  void reset() override;
  void observe(void* out) override;
  double nanoseconds() const override { return 100; }

 private:
  const Level& level_;
  const int view_;
  const std::vector<std::string> missions_;
  World world_;
  bool has_begun_ = false;
};

// Pictures of cells, which the installed package has drawn.
struct Tiles {
  std::size_t count = 0, side = 0;
  std::vector<std::uint8_t> pixels;
  // For each cell, each of the agent's directions or none, and unlit or lit: a tile, or -1.
  std::vector<std::int32_t> numbers;
};

using SharedSlot = std::shared_ptr<single::Slot>;
using SharedLayer = std::shared_ptr<single::Layer>;

// Each throws std::invalid_argument, with the reason, if it cannot work above that slot.
SharedLayer image_only(const SharedSlot& inner);
SharedLayer flat(const SharedSlot& inner, std::size_t letters);
SharedLayer one_hot(const SharedSlot& inner);
SharedLayer whole_grid(const SharedSlot& inner);
SharedLayer other_view(const SharedSlot& inner, int size);
SharedLayer picture_of_grid(const SharedSlot& inner, std::shared_ptr<Tiles> tiles, bool is_lit);
SharedLayer picture_of_view(const SharedSlot& inner, std::shared_ptr<Tiles> tiles);

}  // namespace envbatch::minigrid
