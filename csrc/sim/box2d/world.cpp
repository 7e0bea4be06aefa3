#include "sim/box2d/world.hpp"

#include <utility>

#include "sim/box2d/shortcuts.hpp"

namespace envbatch::box2d {
namespace {

constexpr float kSkin = 2 * 0.005f;

Polygon empty_polygon() {
  return {{library().polygon_methods, Shape::kPolygon, kSkin}, {}, {}, {}, 0};
}

// For the length of a step, gives a world our listener, and hides its static bodies. The step would
// walk those hundreds four times, and all that it needs to change is the time to which the last
// step's impacts have advanced one.
class Stepping {
 public:
  Stepping(WorldData& world, ContactListener& listener, Body* oldest_mover)
      : world_(world),
        usual_listener_(std::exchange(world.manager.listener, &listener)),
        oldest_mover_(oldest_mover),
        statics_(oldest_mover ? std::exchange(oldest_mover->next, nullptr) : nullptr) {
    for (Contact* each = world.manager.contacts; each && statics_; each = each->next) {
      each->first->body->motion.former_time = each->second->body->motion.former_time = 0;
    }
  }
  Stepping(const Stepping&) = delete;
  ~Stepping() {
    world_.manager.listener = usual_listener_;
    if (oldest_mover_) oldest_mover_->next = statics_;
  }

 private:
  WorldData& world_;
  void* const usual_listener_;
  Body *const oldest_mover_, *const statics_;
};

}  // namespace

Circle circle(double radius) {
  return {{library().circle_methods, Shape::kCircle, static_cast<float>(radius)}, {}};
}

Edge edge(Vec from, Vec to) {
  return {{library().edge_methods, Shape::kEdge, kSkin}, {from, to}, {}, {}};
}

Polygon polygon(const Vec* corners, std::size_t count) {
  Polygon shape = empty_polygon();
  guarded([&] { library().set_corners(&shape, corners, static_cast<int>(count)); });
  return shape;
}

Polygon box(double half_width, double half_height) {
  Polygon shape = empty_polygon();
  library().set_box(&shape, static_cast<float>(half_width), static_cast<float>(half_height));
  return shape;
}

World::World(Vec gravity) {
  const auto construct = library().construct_world;
  // It is left uninitialised, so that the pages of the stack cost memory only once they are used.
  auto* const data = new WorldData;
  construct(data, gravity);
  data_ = {data, {true}};
}

World World::borrowed(WorldData* data) {
  World world;
  world.data_ = {data, {false}};
  return world;
}

void World::Release::operator()(WorldData* data) const {
  if (!is_ours) return;
  try {
    guarded([data] { library().destroy_world(data); });
  } catch (const std::exception&) {
    // What it had not yet freed is lost.
  }
  delete data;
}

Body* World::add_ground() {
  if (oldest_mover_) throw std::logic_error("the ground must be made before what moves");
  const BodyPlan plan;
  Body* body = nullptr;
  guarded([&] { body = library().create_body(&data(), &plan); });
  return body;
}

Body* World::add_body(Vec position, double angle) {
  const BodyPlan plan{Body::kDynamic, position, static_cast<float>(angle)};
  Body* body = nullptr;
  guarded([&] { body = library().create_body(&data(), &plan); });
  if (!oldest_mover_ && data_.get_deleter().is_ours) oldest_mover_ = body;
  return body;
}

void World::add_fixture(Body* body, const Shape& shape, FixturePlan plan) {
  plan.shape = &shape;
  guarded([&] { library().create_fixture(body, &plan); });
}

Hinge* World::add_hinge(HingePlan plan) {
  plan.rest_angle = plan.second->motion.angle - plan.first->motion.angle;
  Hinge* hinge = nullptr;
  guarded([&] { hinge = library().create_joint(&data(), &plan); });
  return hinge;
}

void World::remove(Body* body) {
  if (body == oldest_mover_) oldest_mover_ = body->previous;
  guarded([&] { library().destroy_body(&data(), body); });
}

void World::step_for(ContactListener& listener, float seconds) {
  WorldData& world = data();
  const Stepping stepping(world, listener, oldest_mover_);
  try {
    guarded(
        [&] { library().step(&world, seconds, velocity_passes_to_ask_for(), kPositionPasses); });
  } catch (const FailedAssertion&) {
    // Left in the middle of a step, it would refuse to lose a body or to be destroyed.
    world.flags &= ~WorldData::kLocked;
    world.stack.used = world.stack.allocated = world.stack.entry_count = 0;
    throw;
  }
}

World::Sighting World::look(Vec from, Vec to, std::uint16_t categories) const {
  struct Nearest final : RayListener {
    float hit(Fixture* fixture, const Vec& point, const Vec&, float share) override {
      if (!(fixture->filter.category & wanted)) return -1;
      seen = {point, share};
      return share;
    }
    std::uint16_t wanted = 0;
    Sighting seen{};
  } nearest;
  nearest.wanted = categories, nearest.seen = {to, 1};
  guarded([&] { library().cast_ray(&data(), &nearest, from, to); });
  return nearest.seen;
}

}  // namespace envbatch::box2d
