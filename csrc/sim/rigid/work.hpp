// All that the stages hand to each other, for one register of envs.
//
// A stage skips what no lane needs. In a lane that does not need it, doing it must add exact zeros,
// so that an env's result never depends on its neighbours.
#pragma once

#include <vector>

#include "sim/rigid/spaces.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

// A list that is emptied all the time and grows to any length. It keeps its items' memory.
template <class T> class Stack {
 public:
  RIGID_INLINE T& push() {
    if (size_ == capacity_) grow();
    return items_[size_++];
  }
  void clear() { size_ = 0; }

  Index size() const { return size_; }
  T& operator[](Index index) { return items_[index]; }
  T* begin() { return items_.data(); }
  T* end() { return items_.data() + size_; }

 private:
  [[gnu::noinline]] void grow() {
    items_.resize(2 * capacity_ + 8);
    capacity_ = static_cast<Index>(items_.size());
  }

  std::vector<T> items_;
  Index size_ = 0, capacity_ = 0;
};

// One constraint, which pushes by `weight` times the amount that its acceleration is below `aim`.
template <class Real> struct Row {
  // The aim in lanes that do not have this constraint. No acceleration is below it.
  static constexpr double kAbsent = -1e30;

  Real aim, weight;
  Real excess;  // of the acceleration over the aim
  typename Real::Mask is_active;

  RIGID_INLINE Real active_weight() const { return select(is_active, weight, 0.0); }
  RIGID_INLINE Real force() const { return -active_weight() * excess; }
};

template <class S> struct Work {
  RIGID_TYPES_OF(S);
  using Reals = std::vector<Real>;
  using Three = Tuple<Real, 3>;

  struct Frame {
    typename S::Rotation rotation;
    Vector place;

    RIGID_INLINE Vector locate(const Triple& local) const {
      return place + rotation * S::vector(local);
    }
  };

  struct Mass {
    Real mass;
    Vector centre;
    typename S::Moments moments;  // about the centre
  };

  struct Motion {
    Frame frame;
    Screw velocity;
    Screw drift;  // its acceleration if no joint had any, less gravity
  };

  // A link's inertia about the origin, and the force that it needs to keep its drift.
  struct Load {
    Real mass;
    Vector lever;
    typename S::Moments moments;
    Screw bias;
  };

  struct Dof {
    Screw axis;
    // What is on the diagonal of the system beside the links, and on its right side.
    Real inertia, drive;
    // From the elimination.
    Screw gain;
    Real compliance, effort;
  };

  struct Subtree {
    typename S::Inertia inertia;
    Screw bias;
  };

  struct Placed {
    Vector centre, axis;
  };

  struct Drag {
    Real viscous_force, viscous_torque;
    Three force, torque;
  };

  struct LimitRow : Row<Real> {
    Real sign;
    Index dof;
  };

  // Of a contact between a link and the world.
  struct GroundRow : Row<Real> {
    Screw direction;
    Index pair;
  };

  // Where the rows of contacts between links went.
  struct Touch {
    Screw direction;
    Real slot;
    Index pair;
  };

  // A contact that a sensor may feel. Its rows are ground rows, or else touches.
  struct Felt {
    Vector point, normal;
    Index pair;
    Range rows;
    bool is_grounded;
  };

  explicit Work(const Model& given)
      : model(given),
        body_mass(model.bodies.size()),
        body_inertia(model.bodies.size()),
        armature(model.dofs),
        damping(model.dofs),
        stiffness(model.source_joints),
        gear(6 * model.motors.size()),
        friction(model.source_geoms),
        masses(model.links.size()),
        drags(model.bodies.size()),
        qpos(model.start.size()),
        qvel(model.dofs),
        qacc(model.dofs),
        ctrl(model.motors.size()),
        joint_pushes(model.dofs),
        body_pushes(6 * model.bodies.size()),
        motor_forces(model.dofs),
        turns(model.joints.size()),
        motions(model.links.size()),
        loads(model.links.size()),
        dofs(model.dofs),
        forces(model.dofs),
        tendon_lengths(model.tendons.size()),
        tendon_speeds(model.tendons.size()),
        geoms(model.geoms.size()),
        ground_ends(model.links.size()),
        subtrees(model.links.size()),
        accelerations(model.links.size()),
        link_forces(model.links.size()),
        spare(model.dofs) {}

  const Model& model;

  // Each env's constants, and what follows from them.
  Reals body_mass;
  std::vector<Three> body_inertia;
  Reals armature, damping, stiffness, gear;
  std::vector<Three> friction;
  Three gravity, wind;
  std::vector<Mass> masses;
  std::vector<Drag> drags;

  // The state. Until it is solved for, the acceleration is the last one, as a guess.
  Reals qpos, qvel, qacc, ctrl;
  Reals joint_pushes, body_pushes;
  bool is_pushed = false;
  Reals motor_forces;

  // Places are counted from here, so that float32 is as good a mile from the start.
  Vector origin;
  std::vector<Tuple<Real, 2>> turns;
  std::vector<Motion> motions;
  std::vector<Load> loads;
  std::vector<Dof> dofs;
  Reals forces;  // on the joints, of all but the constraints
  Reals tendon_lengths, tendon_speeds;
  std::vector<Placed> geoms;

  Stack<LimitRow> limit_rows;
  Stack<GroundRow> ground_rows;
  std::vector<Index> ground_ends;  // of each link's rows
  // These tie dofs across the tree, and each has a number for every dof in `couplings`. A lane's
  // own come first, so one row holds different constraints in different lanes.
  Stack<Row<Real>> coupled_rows;
  Reals couplings;
  Real coupled_count;
  Stack<Touch> touches;
  Stack<Felt> felt;

  // The solver's.
  std::vector<Subtree> subtrees;
  std::vector<Screw> accelerations;  // of the links, from those of the joints alone
  std::vector<Screw> link_forces;
  Reals spare, responses, capacitance, search_point;
  Mask is_unsolved{};

  RIGID_INLINE Real* coupling(Index row) { return couplings.data() + row * model.dofs; }

  Real force_of(const Touch& touch) {
    Real force = 0.0;
    for (Index slot = 0; slot < coupled_rows.size(); ++slot) {
      force = select(touch.slot == slot, coupled_rows[slot].force(), force);
    }
    return force;
  }

  template <class Visit> RIGID_INLINE void for_each_row(const Visit& visit) {
    for (Row<Real>& row : limit_rows) visit(row);
    for (Row<Real>& row : ground_rows) visit(row);
    for (Row<Real>& row : coupled_rows) visit(row);
  }
};

}  // namespace envbatch::rigid::ENVBATCH_ISA
