// The functions of the Box2D that Python has loaded. The extension does not link it.
#pragma once

#include <csetjmp>
#include <stdexcept>
#include <string>

#include "sim/box2d/layout.hpp"

namespace envbatch::box2d {

struct Library {
  void (*construct_world)(WorldData*, const Vec& gravity);
  void (*destroy_world)(WorldData*);
  Body* (*create_body)(WorldData*, const BodyPlan*);
  void (*destroy_body)(WorldData*, Body*);
  Fixture* (*create_fixture)(Body*, const FixturePlan*);
  Hinge* (*create_joint)(WorldData*, const HingePlan*);
  void (*step)(WorldData*, float seconds, int velocity_passes, int position_passes);
  void (*cast_ray)(const WorldData*, RayListener*, const Vec& from, const Vec& to);
  void (*set_corners)(Polygon*, const Vec* corners, int count);
  void (*set_box)(Polygon*, float half_width, float half_height);
  void (*add_pair)(ContactManager*, Proxy*, Proxy*);
  void (*destroy_contact)(ContactManager*, Contact*);
  void* (*allocate)(int bytes);
  void (*free)(void*);
  const void *circle_methods, *edge_methods, *polygon_methods;
  void *usual_filter, *idle_listener;
};

// Takes the file of the extension that Python has imported. Throws std::invalid_argument, with the
// reason, if it is not a Box2D that we can use. Calls must not overlap.
void open_library(const std::string& path);
// Throws std::logic_error until that has succeeded.
const Library& library();

// Box2D has found its state to be impossible, as it does once a velocity is not a number.
struct FailedAssertion : std::runtime_error {
  using runtime_error::runtime_error;
};

// While a thread has one, a failed assertion in the library jumps to it. The library would set a
// Python error, with no GIL, and then throw an exception that its own destructors turn into an
// abort.
struct Net {
  Net();
  Net(const Net&) = delete;
  ~Net();

  // Null on a thread that is not in one of our calls.
  static Net* current();

  std::jmp_buf landing;
  const char* volatile assertion = nullptr;
};

// The jump runs no destructors, so `call` must hold nothing that needs one.
template <class Call> void guarded(const Call& call) {
  Net net;
  if (setjmp(net.landing) == 0) return call();
  throw FailedAssertion(std::string("Box2D's assertion `") + net.assertion + "` does not hold");
}

}  // namespace envbatch::box2d
