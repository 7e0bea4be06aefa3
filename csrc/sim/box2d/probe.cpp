#include "sim/box2d/probe.hpp"

#if defined(__linux__)
#include <malloc.h>
#endif

#include "sim/box2d/library.hpp"

namespace envbatch::box2d {
namespace {

bool is_at(Vec found, float x, float y) { return found.x == x && found.y == y; }

bool has_room([[maybe_unused]] void* allocation, [[maybe_unused]] std::size_t bytes) {
#if defined(__linux__)
  const std::size_t room = malloc_usable_size(allocation);
  return bytes <= room && room < 2 * bytes;
#else
  return false;
#endif
}

}  // namespace

void check_layout(const std::map<std::string, std::uintptr_t>& objects) {
  const auto at = [&](const char* name) { return reinterpret_cast<void*>(objects.at(name)); };
  const auto check = [](const char* kind, bool is_as_expected) {
    if (is_as_expected) return;
    throw std::invalid_argument(std::string("its ") + kind + " has another layout in memory");
  };
  const auto* const world = static_cast<WorldData*>(at("world"));
  const auto* const body = static_cast<Body*>(at("body"));
  const auto* const fixture = static_cast<Fixture*>(at("fixture"));
  const auto* const shape = static_cast<Polygon*>(at("shape"));
  const auto* const hinge = static_cast<Hinge*>(at("joint"));
  const auto* const contact = static_cast<Contact*>(at("contact"));

  check("b2World", has_room(at("world"), sizeof *world));
  const ContactManager& manager = world->manager;
  check("b2World", is_at(world->gravity, 0.25f, -0.75f) && world->bodies == body &&
                       world->joints == hinge && world->body_count == 2 && world->last_rate == 8 &&
                       manager.contacts == contact && manager.tree.count == 3 &&
                       manager.filter == library().usual_filter &&
                       manager.listener == library().idle_listener);
  check("b2Body", body->world == world && body->fixtures == fixture &&
                      is_at(body->motion.velocity, 3, 4) && body->motion.spin == 5 &&
                      body->inertia.mass == 6 && body->inertia.gravity_scale == 7);
  check("b2Fixture", fixture->body == body && fixture->shape == shape &&
                         fixture->friction == 0.5f && fixture->filter.category == 9);
  check("b2PolygonShape", shape->methods == library().polygon_methods && shape->count == 4 &&
                              is_at(shape->corners[2], 1, 0.5f));
  check("b2RevoluteJoint", hinge->second == body && hinge->most_torque == 11 &&
                               hinge->motor_speed == 12 && hinge->upper_angle == 0 &&
                               hinge->limit_state == 3);
  check("b2Contact",
        contact->second == fixture && contact->point_count == 2 && contact->restitution == 0.125f);
}

}  // namespace envbatch::box2d
