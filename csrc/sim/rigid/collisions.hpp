// Goes through every pair of geoms that may touch.
#pragma once

#include "sim/rigid/capsule_and_cylinder.hpp"
#include "sim/rigid/contacts.hpp"
#include "sim/rigid/cylinders.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

template <class S> RIGID_INLINE void collide_pair(Work<S>& work, Index index, bool is_grounded) {
  RIGID_TYPES_OF(S);
  const Pair& pair = work.model.pairs[index];
  const auto shape = [&](Index geom) {
    return Shape<S>{work.model.geoms[geom], work.geoms[geom].centre, work.geoms[geom].axis};
  };
  const Shape<S> first = shape(pair.first), second = shape(pair.second);
  const Number& margin = pair.softness.margin;
  const auto found = [&work, index, is_grounded](const Contact<S>& contact) {
    is_grounded ? add_ground_contact(work, index, contact)
                : add_coupled_contact(work, index, contact);
  };

  if (first.geom.shape == Geom::kPlane) {
    if (second.geom.shape == Geom::kCapsule) {
      plane_and_capsule(first, second, margin, found);
    } else if (second.geom.shape == Geom::kSphere) {
      plane_and_ball(first, second.centre, second.geom.radius, margin, nullptr, found);
    } else if constexpr (S::kIsSolid) {
      const Vector side = work.motions[second.geom.link].frame.rotation.spin(second.geom.side);
      plane_and_cylinder(first, second, side, margin, found);
    }
    return;
  }

  const Vector between = second.centre - first.centre;
  if (!any(dot(between, between) < pair.reach_squared)) return;
  if (second.geom.shape != Geom::kCylinder) {
    if (first.geom.shape == Geom::kCapsule) return two_capsules(first, second, pair, found);
    // A sphere is a capsule of no length.
    two_balls(first, first.centre, second, nearest_on(second, first.centre), margin, ~Mask{},
              found);
  } else if constexpr (S::kIsSolid) {
    if (first.geom.shape == Geom::kSphere) return ball_and_cylinder(first, second, margin, found);
    const Vector side = work.motions[second.geom.link].frame.rotation.spin(second.geom.side);
    CapsuleAndCylinder<S>(first, second, side).collide(pair, found);
  }
}

template <class S> void find_contacts(Work<S>& work) {
  const Model& model = work.model;
  for (Index index = 0; index < model.geoms.size(); ++index) {
    const Geom& geom = model.geoms[index];
    const auto& frame = work.motions[geom.link].frame;
    work.geoms[index] = {frame.locate(geom.centre), frame.rotation * S::vector(geom.axis)};
  }
  // One more turn than there are links, for the pairs in which both move.
  const Index links = static_cast<Index>(model.links.size());
  for (Index link = 1, pair = 0; link <= links; ++link) {
    const bool is_grounded = link < links;
    const std::size_t end = is_grounded ? model.links[link].pairs.end : model.pairs.size();
    for (; pair < end; ++pair) collide_pair(work, pair, is_grounded);
    if (is_grounded) work.ground_ends[link] = work.ground_rows.size();
  }
}

}  // namespace envbatch::rigid::ENVBATCH_ISA
