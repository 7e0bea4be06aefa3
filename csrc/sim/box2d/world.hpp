// A world of the installed Box2D: one of our own, or the one that a Python env holds.
#pragma once

#include <memory>
#include <vector>

#include "sim/box2d/library.hpp"

namespace envbatch::box2d {

Circle circle(double radius);
Edge edge(Vec from, Vec to);
Polygon polygon(const Vec* corners, std::size_t count);
Polygon box(double half_width, double half_height);

// Any of its methods may throw FailedAssertion. It can then be destroyed, but its state is garbage.
class World {
 public:
  World() = default;
  explicit World(Vec gravity);
  static World borrowed(WorldData* data);

  explicit operator bool() const { return data_ != nullptr; }
  WorldData& data() const { return *data_; }

  Body* add_ground();
  Body* add_body(Vec position, double angle);
  void add_fixture(Body* body, const Shape& shape, FixturePlan plan);
  // Its angle is 0 as the two bodies now stand.
  Hinge* add_hinge(HingePlan plan);
  void remove(Body* body);

  // Calls `touch(one, other, begins)` as two bodies begin and cease to touch. It must not throw.
  template <class Touch> void step(float seconds, const Touch& touch) {
    struct Listener final : ContactListener {
      explicit Listener(const Touch& function) : touch(function) {}
      void begin(Contact* each) override { touch(each->first->body, each->second->body, true); }
      void end(Contact* each) override { touch(each->first->body, each->second->body, false); }
      const Touch& touch;
    } listener(touch);
    step_for(listener, seconds);
  }

  struct Sighting {
    Vec point;
    float share;
  };
  // The nearest fixture of one of these categories, or else the ray's end.
  Sighting look(Vec from, Vec to, std::uint16_t categories) const;

 private:
  struct Release {
    bool is_ours;
    void operator()(WorldData* data) const;
  };

  void step_for(ContactListener& listener, float seconds);

  std::unique_ptr<WorldData, Release> data_{nullptr, {false}};
  // If we know of one: all the bodies that are older than this are static.
  Body* oldest_mover_ = nullptr;
};

}  // namespace envbatch::box2d
