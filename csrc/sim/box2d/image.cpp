#include "sim/box2d/image.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

namespace envbatch::box2d {
namespace {

constexpr std::int32_t kMostNodes = 1 << 22;
// Far beyond any episode, and small enough that the product of two values is finite.
constexpr float kLargestReal = 1e15f;

void expect(bool holds, const char* otherwise) {
  if (!holds) throw std::invalid_argument(otherwise);
}

constexpr std::size_t kFloatBytes = sizeof(float);
template <class Floats> constexpr std::size_t kFloatsIn = sizeof(Floats) / kFloatBytes;

// The functions below visit each value once, with one of these two.

class Writer {
 public:
  explicit Writer(Image& image) : image_(image) { image.reals.clear(), image.integers.clear(); }

  template <class Floats> void reals(Floats& values) {
    const std::size_t size = image_.reals.size();
    image_.reals.resize(size + kFloatsIn<Floats>);
    std::memcpy(&image_.reals[size], &values, sizeof values);
  }
  template <class Whole> void integer(Whole& value, std::int32_t, std::int32_t) {
    image_.integers.push_back(static_cast<std::int32_t>(value));
  }

 private:
  Image& image_;
};

class Reader {
 public:
  explicit Reader(const Image& image) : image_(image) {}

  template <class Floats> void reals(Floats& values) {
    constexpr std::size_t kCount = kFloatsIn<Floats>;
    expect(reals_ + kCount <= image_.reals.size(), "its world is cut short");
    const float* const first = &image_.reals[std::exchange(reals_, reals_ + kCount)];
    expect(std::all_of(first, first + kCount, [](float x) { return std::abs(x) < kLargestReal; }),
           "its world has a number that is huge or not finite");
    std::memcpy(&values, first, sizeof values);
  }
  template <class Whole> void integer(Whole& value, std::int32_t least, std::int32_t most) {
    expect(integers_ < image_.integers.size(), "its world is cut short");
    const std::int32_t found = image_.integers[integers_++];
    expect(least <= found && found <= most, "its world does not fit its scenery");
    value = static_cast<Whole>(found);
  }
  bool is_done() const {
    return reals_ == image_.reals.size() && integers_ == image_.integers.size();
  }

 private:
  const Image& image_;
  std::size_t reals_ = 0, integers_ = 0;
};

// A value that the image records and cannot change.
template <class Visitor> void fixed(Visitor& visitor, std::int32_t value) {
  visitor.integer(value, value, value);
}

template <class Visitor> void visit_body(Visitor& visitor, Body& body) {
  fixed(visitor, body.kind);
  fixed(visitor, body.fixture_count);
  visitor.integer(body.flags, 0, 0x7F);
  expect(body.flags & Body::kActive, "its world has a body that is not active");
  visitor.reals(body.motion);
  visitor.reals(body.inertia);
}

template <class Visitor> void visit_fixture(Visitor& visitor, Fixture& fixture) {
  expect(fixture.proxy_count == 1, "its world has a chain of edges");
  fixed(visitor, fixture.shape->kind);
  visitor.reals(fixture.density), visitor.reals(fixture.friction);
  visitor.reals(fixture.restitution);
  visitor.integer(fixture.filter.category, 0, 0xFFFF);
  visitor.integer(fixture.filter.mask, 0, 0xFFFF);
  visitor.integer(fixture.is_sensor, 0, 1);
}

template <class Visitor> void visit_hinge(Visitor& visitor, Hinge& hinge) {
  expect(hinge.kind == Hinge::kKind, "its world has a joint that is not revolute");
  visitor.reals(hinge.impulses);
  for (float* each :
       {&hinge.most_torque, &hinge.motor_speed, &hinge.lower_angle, &hinge.upper_angle}) {
    visitor.reals(*each);
  }
  visitor.integer(hinge.has_motor, 0, 1), visitor.integer(hinge.has_limits, 0, 1);
  visitor.integer(hinge.limit_state, 0, 3);
}

// Gives the fixtures' proxies, in the order that numbers them.
template <class Visitor> std::vector<Proxy*> visit_parts(Visitor& visitor, WorldData& world) {
  fixed(visitor, world.body_count), fixed(visitor, world.joint_count);
  visitor.reals(world.gravity), visitor.reals(world.last_rate);
  visitor.integer(world.flags, 0, WorldData::kHasNewFixture | WorldData::kClearsForces);
  world.flags &= ~WorldData::kLocked;
  for (bool* each : {&world.allows_sleep, &world.starts_warm, &world.is_continuous}) {
    visitor.integer(*each, 0, 1);
  }
  std::vector<Proxy*> proxies;
  for (Body* body = world.bodies; body; body = body->next) {
    visit_body(visitor, *body);
    for (Fixture* fixture = body->fixtures; fixture; fixture = fixture->next) {
      visit_fixture(visitor, *fixture);
      proxies.push_back(fixture->proxies);
    }
  }
  for (Hinge* hinge = world.joints; hinge; hinge = hinge->next) visit_hinge(visitor, *hinge);
  return proxies;
}

// A leaf has the number of its proxy in place of children. What a node does not use is garbage.
template <class Visitor>
void visit_node(Visitor& visitor, Node& node, std::int32_t& proxy, std::int32_t nodes,
                std::int32_t proxies) {
  visitor.integer(node.height, Node::kNone, nodes);
  visitor.integer(node.parent, Node::kNone, nodes - 1);
  if (node.height == Node::kNone) return;
  visitor.reals(node.box);
  if (node.height == 0) return visitor.integer(proxy, 0, proxies - 1);
  for (std::int32_t& child : node.children) visitor.integer(child, 0, nodes - 1);
}

template <class Visitor> void visit_contact(Visitor& visitor, Contact& contact) {
  visitor.integer(contact.flags, 0, 0x3F);
  visitor.reals(contact.friction), visitor.reals(contact.restitution);
  visitor.integer(contact.point_count, 0, 2);
  if (contact.point_count == 0) return;
  visitor.integer(contact.manifold_kind, 0, 2);
  visitor.reals(contact.normal), visitor.reals(contact.origin);
  for (std::int32_t index = 0; index < contact.point_count; ++index) {
    Contact::Point& point = contact.points[index];
    visitor.reals(point.place);
    visitor.reals(point.normal_impulse), visitor.reals(point.tangent_impulse);
    visitor.integer(point.features, INT32_MIN, INT32_MAX);
  }
}

// Every node must be in the tree or among the free ones, once. Gives how many are in the tree.
std::int32_t require_sound(const std::vector<Node>& nodes, std::int32_t root,
                           std::int32_t first_free) {
  constexpr const char* kTangled = "its world's tree is tangled";
  std::vector<bool> is_seen(nodes.size());
  const auto enter = [&](std::int32_t index) -> const Node& {
    expect(!is_seen[index], kTangled);
    is_seen[index] = true;
    return nodes[index];
  };
  for (std::int32_t index = first_free; index != Node::kNone; index = nodes[index].parent) {
    expect(enter(index).height == Node::kNone, kTangled);
  }
  expect(nodes[root].parent == Node::kNone, kTangled);
  std::int32_t count = 0;
  for (std::vector<std::int32_t> pending{root}; !pending.empty(); ++count) {
    const std::int32_t index = pending.back();
    pending.pop_back();
    const Node& node = enter(index);
    expect(node.height != Node::kNone, kTangled);
    if (node.height == 0) continue;
    const Node &left = nodes[node.children[0]], &right = nodes[node.children[1]];
    expect(left.parent == index && right.parent == index &&
               node.height == 1 + std::max(left.height, right.height),
           kTangled);
    pending.insert(pending.end(), node.children, node.children + 2);
  }
  expect(std::find(is_seen.begin(), is_seen.end(), false) == is_seen.end(), kTangled);
  return count;
}

// The library frees these arrays itself, and doubles one that is full.
template <class T> void replace_array(T*& array, const std::vector<T>& values) {
  void* const memory = library().allocate(static_cast<int>(values.size() * sizeof(T)));
  if (!memory) throw std::bad_alloc();
  std::memcpy(memory, values.data(), values.size() * sizeof(T));
  library().free(std::exchange(array, static_cast<T*>(memory)));
}

void read_tree(Reader& reader, ContactManager& manager, const std::vector<Proxy*>& proxies) {
  std::int32_t capacity, root, first_free, moved_count;
  reader.integer(capacity, 1, kMostNodes);
  reader.integer(root, 0, capacity - 1), reader.integer(first_free, Node::kNone, capacity - 1);
  const auto leaves = static_cast<std::int32_t>(proxies.size());
  std::vector<Node> nodes;
  std::vector<std::int32_t> node_of(leaves, Node::kNone);
  for (std::int32_t index = 0; index < capacity; ++index) {
    Node& node = nodes.emplace_back(Node{{}, nullptr, 0, {Node::kNone, Node::kNone}, 0});
    std::int32_t proxy = 0;
    visit_node(reader, node, proxy, capacity, leaves);
    if (node.height != 0) continue;
    expect(std::exchange(node_of[proxy], index) == Node::kNone, "a fixture has two leaves");
    node.proxy = proxies[proxy];
  }
  const std::int32_t count = require_sound(nodes, root, first_free);
  expect(count == 2 * leaves - 1, "a fixture has no leaf");

  reader.integer(moved_count, 0, kMostNodes);
  std::vector<std::int32_t> moved;
  for (std::int32_t index = 0; index < moved_count; ++index) {
    reader.integer(moved.emplace_back(), Node::kNone, capacity - 1);
    expect(moved.back() == Node::kNone || nodes[moved.back()].height == 0, "a branch has moved");
  }
  moved.resize(std::max(moved_count, manager.moved_capacity));
  replace_array(manager.moved, moved);
  manager.moved_capacity = static_cast<std::int32_t>(moved.size());
  manager.moved_count = moved_count;

  replace_array(manager.tree.nodes, nodes);
  Tree& tree = manager.tree;
  tree.root = root, tree.count = count, tree.capacity = capacity, tree.first_free = first_free;
  for (std::int32_t proxy = 0; proxy < leaves; ++proxy) proxies[proxy]->node = node_of[proxy];
}

void read_contacts(Reader& reader, ContactManager& manager, const std::vector<Proxy*>& proxies) {
  std::int32_t count;
  reader.integer(count, 0, INT32_MAX);
  for (std::int32_t index = 0; index < count; ++index) {
    std::int32_t ends[2];
    for (std::int32_t& end : ends) reader.integer(end, 0, static_cast<int>(proxies.size()) - 1);
    Proxy *const first = proxies[ends[0]], *const second = proxies[ends[1]];
    guarded([&] { library().add_pair(&manager, first, second); });
    expect(manager.contact_count == index + 1 && manager.contacts->first == first->fixture,
           "its world has a contact that cannot exist");
    visit_contact(reader, *manager.contacts);
  }
}

// Gives a world's own listener back, which may be Python's and must hear nothing meanwhile.
struct Silence {
  explicit Silence(ContactManager& of)
      : manager(of),
        listener(std::exchange(of.listener, library().idle_listener)),
        filter(std::exchange(of.filter, nullptr)) {}
  Silence(const Silence&) = delete;
  ~Silence() { manager.listener = listener, manager.filter = filter; }

  ContactManager& manager;
  void *const listener, *const filter;
};

}  // namespace

bool Image::operator==(const Image& other) const {
  return integers == other.integers && reals.size() == other.reals.size() &&
         (reals.empty() ||
          std::memcmp(reals.data(), other.reals.data(), reals.size() * sizeof(float)) == 0);
}

void take_image(const World& world, Image& image) {
  Writer writer(image);
  if (!world) return;
  const std::vector<Proxy*> proxies = visit_parts(writer, world.data());
  ContactManager& manager = world.data().manager;
  Tree& tree = manager.tree;
  std::vector<std::int32_t> proxy_at(tree.capacity);
  for (std::size_t index = 0; index < proxies.size(); ++index) {
    proxy_at[proxies[index]->node] = static_cast<std::int32_t>(index);
  }
  std::vector<std::int32_t>& integers = image.integers;
  integers.insert(integers.end(), {tree.capacity, tree.root, tree.first_free});
  for (std::int32_t index = 0; index < tree.capacity; ++index) {
    visit_node(writer, tree.nodes[index], proxy_at[index], 0, 0);
  }
  integers.push_back(manager.moved_count);
  integers.insert(integers.end(), manager.moved, manager.moved + manager.moved_count);

  integers.push_back(manager.contact_count);
  Contact* oldest = manager.contacts;
  while (oldest && oldest->next) oldest = oldest->next;
  for (Contact* contact = oldest; contact; contact = contact->previous) {
    for (const Fixture* fixture : {contact->first, contact->second}) {
      integers.push_back(proxy_at[fixture->proxies->node]);
    }
    visit_contact(writer, *contact);
  }
}

void apply_image(const Image& image, World& world) {
  ContactManager& manager = world.data().manager;
  const Silence silence(manager);
  while (manager.contacts) guarded([&] { library().destroy_contact(&manager, manager.contacts); });

  Reader reader(image);
  const std::vector<Proxy*> proxies = visit_parts(reader, world.data());
  read_tree(reader, manager, proxies);
  read_contacts(reader, manager, proxies);
  expect(reader.is_done(), "its world has values to spare");
  // A new contact has woken its bodies.
  Reader again(image);
  visit_parts(again, world.data());
}

}  // namespace envbatch::box2d
