// Where the installed Box2D 2.3.0 keeps what we read and write. Its accessors are inline, so the
// library exports none. `check_layout` compares these with objects that its own bindings have made.
#pragma once

#include <cstddef>
#include <cstdint>

namespace envbatch::box2d {

struct Vec {
  float x, y;
};

// Rounded as the Python bindings round a pair of floats.
inline Vec vec(double x, double y) { return {static_cast<float>(x), static_cast<float>(y)}; }

struct Body;
struct Fixture;

struct Shape {
  enum Kind : std::int32_t { kCircle, kEdge, kPolygon };

  const void* methods;
  Kind kind;
  float skin;
};

struct Circle : Shape {
  Vec centre;
};

struct Edge : Shape {
  Vec ends[2], neighbours[2];
  bool has_neighbour[2];
};

struct Polygon : Shape {
  static constexpr int kMostCorners = 16;

  Vec centroid, corners[kMostCorners], normals[kMostCorners];
  std::int32_t count;
};

struct Filter {
  std::uint16_t category = 1, mask = 0xFFFF;
  std::int16_t group = 0;
};

// A fixture's leaf in the tree of bounding boxes.
struct Proxy {
  float box[4];
  Fixture* fixture;
  std::int32_t child, node;
};

struct Fixture {
  float density;
  Fixture* next;
  Body* body;
  Shape* shape;
  float friction, restitution;
  Proxy* proxies;
  std::int32_t proxy_count;
  Filter filter;
  bool is_sensor;
  void* python_object;
};

struct Body {
  enum Kind : std::int32_t { kStatic, kKinematic, kDynamic };
  static constexpr std::uint16_t kAwake = 2, kActive = 0x20;

  struct Motion {
    Vec position;
    float sine, cosine;
    Vec local_centre, former_centre, centre;
    float former_angle, angle, former_time;
    Vec velocity;
    float spin;
    Vec force;
    float torque;
  };
  struct Inertia {
    float mass, inverse_mass, moment, inverse_moment, drag, spin_drag, gravity_scale, idle_time;
  };

  Kind kind;
  std::uint16_t flags;
  std::int32_t island_index;
  Motion motion;
  void* world;
  Body *previous, *next;
  Fixture* fixtures;
  std::int32_t fixture_count;
  void *joints, *contacts;
  Inertia inertia;
  void* python_object;
};

// A revolute joint.
struct Hinge {
  static constexpr std::int32_t kKind = 1;

  struct Impulses {
    float x, y, limit, motor;
  };

  void* const* methods;
  std::int32_t kind;
  Hinge *previous, *next;
  void* edges[8];
  Body *first, *second;
  std::int32_t index;
  bool flags[2];
  void* python_object;
  Vec anchors[2];
  Impulses impulses;
  bool has_motor;
  float most_torque, motor_speed;
  bool has_limits;
  float rest_angle, lower_angle, upper_angle;
  std::int32_t solver_scratch[24];
  std::int32_t limit_state;
};

struct Contact {
  struct Point {
    Vec place;
    float normal_impulse, tangent_impulse;
    std::uint32_t features;
  };

  const void* methods;
  std::uint32_t flags;
  Contact *previous, *next;
  void* edges[8];
  Fixture *first, *second;
  std::int32_t children[2];
  Point points[2];
  Vec normal, origin;
  std::int32_t manifold_kind, point_count, impacts;
  float impact_time, friction, restitution, belt_speed;
};

struct Node {
  static constexpr std::int32_t kNone = -1;

  float box[4];
  Proxy* proxy;
  // The next free node, if this one is free. Its height is then kNone.
  std::int32_t parent;
  std::int32_t children[2], height;
};

struct Tree {
  std::int32_t root;
  Node* nodes;
  std::int32_t count, capacity, first_free, unused[2];
};

struct ContactManager {
  Tree tree;
  std::int32_t proxy_count;
  std::int32_t* moved;
  std::int32_t moved_capacity, moved_count;
  void* pairs;
  std::int32_t pair_scratch[3];
  Contact* contacts;
  std::int32_t contact_count;
  void *filter, *listener, *allocator;
};

// The memory that one step works in.
struct Stack {
  char bytes[100 * 1024];
  std::int32_t used, allocated, most_allocated;
  void* entries[64];
  std::int32_t entry_count;
};

struct WorldData {
  static constexpr std::int32_t kHasNewFixture = 1, kLocked = 2, kClearsForces = 4;

  void* blocks[16];
  Stack stack;
  std::int32_t flags;
  ContactManager manager;
  // Both lists begin with the newest.
  Body* bodies;
  Hinge* joints;
  std::int32_t body_count, joint_count;
  Vec gravity;
  bool allows_sleep;
  void *destruction_listener, *debug_draw;
  float last_rate;
  bool starts_warm, is_continuous, takes_substeps, is_step_complete;
  float timings[8];
};

struct BodyPlan {
  Body::Kind kind = Body::kStatic;
  Vec position{};
  float angle = 0;
  Vec velocity{};
  float spin = 0, drag = 0, spin_drag = 0;
  bool may_sleep = true, is_awake = true, is_upright = false, is_bullet = false, is_active = true;
  void* python_object = nullptr;
  float gravity_scale = 1;
};

struct FixturePlan {
  const Shape* shape = nullptr;
  void* python_object = nullptr;
  float friction = 0.2f, restitution = 0, density = 0;
  bool is_sensor = false;
  Filter filter;
};

struct HingePlan {
  std::int32_t kind = Hinge::kKind;
  void* python_object = nullptr;
  Body *first = nullptr, *second = nullptr;
  bool collides = false;
  Vec anchors[2]{};
  float rest_angle = 0;
  bool has_limits = true;
  float lower_angle = 0, upper_angle = 0;
  bool has_motor = true;
  float motor_speed = 0, most_torque = 0;
};

// The library calls these two through their virtual methods, whose order is therefore fixed.

class ContactListener {
 public:
  virtual ~ContactListener() = default;
  virtual void begin(Contact* contact) = 0;
  virtual void end(Contact* contact) = 0;
  virtual void before_solving(Contact*, const void*) {}
  virtual void after_solving(Contact*, const void*) {}
};

class RayListener {
 public:
  virtual ~RayListener() = default;
  // Gives the share of the ray that is still of interest, or -1 to pass through the fixture.
  virtual float hit(Fixture* fixture, const Vec& point, const Vec& normal, float share) = 0;
};

}  // namespace envbatch::box2d
