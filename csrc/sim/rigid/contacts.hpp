// The rows of a contact: one along its normal if it has no friction, and otherwise one for each
// edge of the pyramid that stands for its friction cone.
#pragma once

#include "sim/rigid/rows.hpp"
#include "sim/rigid/shapes.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

// Two axes that cross in a flat model are pushed apart across the plane, so only friction acts.
template <class S> RIGID_INLINE typename S::Mask leaves_plane(const Contact<S>& contact) {
  return (contact.normal[0] == 0.0) & (contact.normal[1] == 0.0);
}

// The pyramid is not round, so it matters that its edges lie where MuJoCo's do.
template <class S> RIGID_INLINE typename S::Vector first_tangent(const Contact<S>& contact) {
  RIGID_TYPES_OF(S);
  const Vector& normal = contact.normal;
  if constexpr (!S::kIsSolid) {
    return select(leaves_plane(contact), Vector{1.0, 0.0}, Vector{normal[1], -normal[0]});
  } else {
    const Real y = select(abs(normal[1]) < 0.5, Real(1.0), 0.0);
    const Vector heading = contact.heading ? *contact.heading : Vector{0.0, y, 1.0 - y};
    const Vector tangent = heading - dot(heading, normal) * normal;
    const Real size = sqrt(dot(tangent, tangent));
    return select(size < 1e-15, Vector{1.0, 0.0, 0.0}, 1.0 / size * tangent);
  }
}

// Calls `add(lanes, direction, aim, weight)`, with the direction of the force on the second geom.
template <class S, class Add>
RIGID_INLINE void for_each_edge(Work<S>& work, const Pair& pair, const Contact<S>& contact,
                                const typename S::Screw& velocity, const Add& add) {
  RIGID_TYPES_OF(S);
  const auto friction = [&](int kind) {
    const auto& all = work.friction;
    return max(max(all[pair.frictions[0]][kind], all[pair.frictions[1]][kind]), 1e-5);
  };
  const Screw normal = S::force_at(contact.point, contact.normal);
  const Real parting = dot(normal, velocity);
  if (pair.dimensions == 1) {
    const Spring<Real> spring(pair.softness, contact.exists, contact.distance);
    return add(contact.exists, normal, spring.aim(parting), spring.weight());
  }

  const Real sliding = friction(0), squared = sliding * sliding;
  const Real give = (squared + squared * squared) * work.model.friction_give;
  Mask exists = contact.exists;
  Spring<Real> spring(pair.softness, exists, contact.distance, give);
  const auto add_both = [&](const Screw& side) __attribute__((always_inline)) {
    const Real slipping = dot(side, velocity);
    add(exists, normal + side, spring.aim(parting + slipping), spring.weight());
    add(exists, normal - side, spring.aim(parting - slipping), spring.weight());
  };
  const Vector tangent = first_tangent(contact);
  add_both(S::force_at(contact.point, sliding * tangent));
  if constexpr (!S::kIsSolid) {
    // Seen in the plane, the two edges that leave it both lie along the normal.
    add(exists, normal, spring.aim(parting), spring.weight() + spring.weight());
    if (!any(exists = exists & leaves_plane(contact))) return;
    spring = Spring<Real>(pair.softness, exists, contact.distance, give);
    add_both(S::force_at(contact.point, Vector{0.0, sliding}));
  } else {
    const Vector other = cross(contact.normal, tangent);
    add_both(S::force_at(contact.point, sliding * other));
    for (Index extra = 3; extra < pair.dimensions; ++extra) {
      const Vector about = extra == 3 ? contact.normal : extra == 4 ? tangent : other;
      add_both(join(Vector(friction(extra == 3 ? 1 : 2) * about), Vector::zero()));
    }
  }
}

template <class S>
[[gnu::noinline]] void add_ground_contact(Work<S>& work, Index index, const Contact<S>& given) {
  RIGID_TYPES_OF(S);
  const Pair& pair = work.model.pairs[index];
  const Index first = work.model.geoms[pair.first].link;
  Contact<S> contact = given;
  // A pyramid is the same if its tangents are reversed.
  if (first != 0) contact.normal = -contact.normal;
  const Screw velocity = work.motions[first + work.model.geoms[pair.second].link].velocity;
  const Index rows = work.ground_rows.size();
  for_each_edge(work, pair, contact, velocity,
                [&](Mask, const Screw& direction, const Real& aim, const Real& weight)
                    __attribute__((always_inline)) {
                      auto& row = work.ground_rows.push();
                      row.aim = aim;
                      row.weight = weight;
                      row.direction = direction;
                      row.pair = index;
                    });
  if (!pair.is_felt) return;
  work.felt.push() = {given.point, given.normal, index, {rows, work.ground_rows.size()}, true};
}

template <class S>
[[gnu::noinline]] void add_touch(Work<S>& work, Index index, typename S::Mask exists,
                                 const typename S::Screw& direction, const typename S::Real& aim,
                                 const typename S::Real& weight) {
  const Model& model = work.model;
  for (auto& each : work.spare) each = 0.0;
  // The dofs that move both links do nothing to the distance between them.
  Index first = model.geoms[model.pairs[index].first].link;
  Index second = model.geoms[model.pairs[index].second].link;
  while (first != second) {
    const bool is_second = second > first;
    Index& link = is_second ? second : first;
    for (Index dof = model.links[link].dofs.first; dof < model.links[link].dofs.end; ++dof) {
      const auto share = dot(direction, work.dofs[dof].axis);
      work.spare[dof] = is_second ? share : -share;
    }
    link = model.links[link].parent;
  }
  work.touches.push() = {direction, add_coupled_row(work, exists, aim, weight), index};
}

template <class S>
[[gnu::noinline]] void add_coupled_contact(Work<S>& work, Index index, const Contact<S>& contact) {
  RIGID_TYPES_OF(S);
  const Pair& pair = work.model.pairs[index];
  const Screw velocity = work.motions[work.model.geoms[pair.second].link].velocity -
                         work.motions[work.model.geoms[pair.first].link].velocity;
  const Index rows = work.touches.size();
  for_each_edge(work, pair, contact, velocity,
                [&](Mask exists, const Screw& direction, const Real& aim, const Real& weight) {
                  add_touch(work, index, exists, direction, aim, weight);
                });
  if (!pair.is_felt) return;
  work.felt.push() = {contact.point, contact.normal, index, {rows, work.touches.size()}, false};
}

}  // namespace envbatch::rigid::ENVBATCH_ISA
