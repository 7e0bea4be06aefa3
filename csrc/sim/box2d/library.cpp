#include "sim/box2d/library.hpp"

#include <optional>

#include "sim/box2d/linking.hpp"
#include "sim/box2d/shortcuts.hpp"

namespace envbatch::box2d {
namespace {

std::optional<Library> opened;
thread_local Net* this_threads_net = nullptr;
void (*set_python_error)(void* kind, const char* text) = nullptr;

void catch_assertion(void* kind, const char* text) {
  Net* const net = this_threads_net;
  if (!net) return set_python_error(kind, text);
  net->assertion = text;
  std::longjmp(net->landing, 1);
}

}  // namespace

Net::Net() { this_threads_net = this; }
Net::~Net() { this_threads_net = nullptr; }
Net* Net::current() { return this_threads_net; }

void open_library(const std::string& path) {
  if (opened) return;
  const LoadedLibrary file(path);
  const auto* const version = static_cast<const std::int32_t*>(file.address_of("b2_version"));
  if (version[0] != 2 || version[1] != 3 || version[2] != 0) {
    throw std::invalid_argument("its engine is not version 2.3.0");
  }

  Library found{};
  const auto find = [&file](auto& function, const char* symbol) {
    function = reinterpret_cast<std::decay_t<decltype(function)>>(file.address_of(symbol));
  };
  find(found.construct_world, "_ZN7b2WorldC1ERK6b2Vec2");
  find(found.destroy_world, "_ZN7b2WorldD1Ev");
  find(found.create_body, "_ZN7b2World10CreateBodyEPK9b2BodyDef");
  find(found.destroy_body, "_ZN7b2World11DestroyBodyEP6b2Body");
  find(found.create_fixture, "_ZN6b2Body13CreateFixtureEPK12b2FixtureDef");
  find(found.create_joint, "_ZN7b2World11CreateJointEPK10b2JointDef");
  find(found.step, "_ZN7b2World4StepEfii");
  find(found.cast_ray, "_ZNK7b2World7RayCastEP17b2RayCastCallbackRK6b2Vec2S4_");
  find(found.set_corners, "_ZN14b2PolygonShape3SetEPK6b2Vec2i");
  find(found.set_box, "_ZN14b2PolygonShape8SetAsBoxEff");
  find(found.add_pair, "_ZN16b2ContactManager7AddPairEPvS0_");
  find(found.destroy_contact, "_ZN16b2ContactManager7DestroyEP9b2Contact");
  find(found.allocate, "_Z7b2Alloci");
  find(found.free, "_Z6b2FreePv");
  find(found.usual_filter, "b2_defaultFilter");
  find(found.idle_listener, "b2_defaultListener");
  // An object points past the two words with which its class's table begins.
  const auto methods = [&file](const char* table) {
    return static_cast<void**>(file.address_of(table)) + 2;
  };
  found.circle_methods = methods("_ZTV13b2CircleShape");
  found.edge_methods = methods("_ZTV11b2EdgeShape");
  found.polygon_methods = methods("_ZTV14b2PolygonShape");

  if (!file.divert("PyErr_SetString", catch_assertion, set_python_error)) {
    throw std::invalid_argument("its failed assertions cannot be caught");
  }
  install_shortcuts(file);
  opened = found;
}

const Library& library() {
  if (!opened) throw std::logic_error("Box2D has not been opened");
  return *opened;
}

}  // namespace envbatch::box2d
