// A model as the engine takes it: the tree, and the numbers that all envs share.
//
// A link is a body that has joints, with all the bodies that are welded to it. Link 0 is the world,
// and the others come depth first. Places and directions are in the frame of their link, which is
// that of its last joint.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace envbatch::rigid {

using Index = std::uint32_t;

// In both precisions, so that neither has to convert it.
struct Number {
  double wide;
  float narrow;
};

using Triple = std::array<Number, 3>;
using Axes = std::array<Triple, 3>;  // the columns of a rotation

struct Range {
  Index first, end;
};

struct Link {
  Index parent;
  Range joints, dofs;
  // Those of its first dofs that slide in the world's own frame, and so never turn.
  Index rails;
  // In Model::branches. The next link, if it is a child, is not listed there.
  Range branches;
  bool is_leaf;
  // Its pairs with geoms of the world.
  Range pairs;
};

// A free joint comes as three slides and a ball.
struct Joint {
  enum Kind : Index { kSlide, kHinge, kBall };

  Kind kind;
  Index position, dof;  // in qpos and qvel
  Index source;         // MuJoCo's joint, which has its stiffness
  // Its frame in the frame before it. In space a hinge turns about its own z.
  Triple offset;
  Axes rest;
  Triple axis;
  Number zero;
  std::array<Number, 4> relaxed;  // where its spring is at rest
  // If not negative, the inertia that MuJoCo has stored for it, whatever the body's mass is now.
  Number stored_inertia;
};

struct Body {
  Index link, root;
  Triple place, centre;
  Axes axes, principal_axes;
  // What the centre of mass of its tree is divided by. If negative, the bodies' present masses.
  Number tree_mass;
};

struct Site {
  Index link;
  Triple place;
};

struct Sensor {
  enum Kind : Index { kTreeVelocity, kVelocimeter, kGyro, kTouch };

  Kind kind;
  Index address;  // in sensordata
  // Its own body first, and then those that the body carries.
  Range bodies;
  Number tree_mass;  // as a Body's
  // Of its site, which for touch is a sphere.
  Triple place;
  Axes axes;
  Number radius;
};

struct Geom {
  // In a pair, the first is never of a later shape than the second.
  enum Shape : Index { kPlane, kSphere, kCapsule, kCylinder };

  Shape shape;
  Index link, body;
  Triple centre, axis, side;  // its z and its x
  Number radius, half_length;
};

// What solref and solimp come to.
struct Softness {
  Number margin;
  Number stiffness, damping;
  Number least, span, inverse_width, midpoint, below, above;  // the curve of the impedance
  Index power;
  Number power_fraction;
  Number weight;  // the inverse of the inverse mass that MuJoCo estimates
};

struct Pair {
  Index first, second;
  std::array<Index, 2> frictions;  // of MuJoCo's geoms; the greater counts
  Index dimensions;
  Number reach_squared;  // centres that are further apart cannot touch
  // A capsule touches along a line if the squared sine of its angle to the other capsule, or to the
  // cylinder's cap, is less than this.
  Number parallel_below;
  Softness softness;
  bool is_felt;  // by a sensor of touch on one of its bodies
};

struct Limit {
  enum Kind : Index { kScalar, kBall, kTendon };

  Kind kind;
  Index of;  // a joint or a tendon
  Number low, high;
  Softness softness;
};

struct Tendon {
  Range terms;
  Number stiffness, damping, slack_from, slack_to;
  bool pulls;
};

struct TendonTerm {
  Index position, dof;
  Number factor;
};

struct Motor {
  Number least_control, most_control, gain, least_force, most_force;
  Range terms;
};

struct MotorTerm {
  Index gear, dof;
  Number factor;
};

struct Model {
  enum Integrator : Index { kEuler, kExplicitEuler, kRungeKutta };

  // A flat model moves in the plane of the first two of `axes`, which number the world's axes.
  bool is_flat;
  std::array<Index, 3> axes;
  Integrator integrator;
  bool corrects_turns;  // as Munthe-Kaas does, inside a Runge-Kutta step
  Number timestep, density, viscosity;
  Number friction_give;  // twice the inverse of impratio
  Index dofs, source_joints, source_geoms;

  std::vector<Number> start;  // qpos0
  std::vector<Link> links;
  std::vector<Index> branches;
  std::vector<Joint> joints;
  std::vector<Body> bodies;
  std::vector<Site> sites;
  std::vector<Sensor> sensors;
  std::vector<Geom> geoms;
  // Those of two links that both move come last.
  std::vector<Pair> pairs;
  std::vector<Limit> limits;
  std::vector<Tendon> tendons;
  std::vector<TendonTerm> tendon_terms;
  std::vector<Motor> motors;
  std::vector<MotorTerm> motor_terms;

  bool has_fluid() const { return density.wide > 0 || viscosity.wide > 0; }
};

}  // namespace envbatch::rigid
