// The few of MuJoCo's sensors that the engine has.
#pragma once

#include "sim/rigid/readings.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

// The normal forces of the contacts from which a ray, out of the body, meets the sensor's sphere.
template <class S> typename S::Real touch_at(Work<S>& work, const Sensor& sensor) {
  RIGID_TYPES_OF(S);
  const Model& model = work.model;
  const Index body = sensor.bodies.first;
  const Vector centre = work.motions[model.bodies[body].link].frame.locate(sensor.place);
  Real total = 0.0;
  for (const auto& contact : work.felt) {
    const Geom& first = model.geoms[model.pairs[contact.pair].first];
    const Geom& second = model.geoms[model.pairs[contact.pair].second];
    if (first.body != body && second.body != body) continue;
    Real force = 0.0;
    for (Index row = contact.rows.first; row < contact.rows.end; ++row) {
      force +=
          contact.is_grounded ? work.ground_rows[row].force() : work.force_of(work.touches[row]);
    }
    const Vector way = centre - contact.point;
    Real outside = dot(way, way) - Real(sensor.radius) * sensor.radius;
    if constexpr (!S::kIsSolid) {
      // The second is never a plane, so the contact is at its depth.
      const Real depth = Real(sensor.place[2]) - second.centre[2];
      outside += depth * depth;
    }
    const Real along = second.body == body ? -dot(way, contact.normal) : dot(way, contact.normal);
    const Mask meets = (outside < 0.0) | ((0.0 < along) & (outside < along * along));
    total += select(meets, force, 0.0);
  }
  return total;
}

template <class S> typename S::Vector tree_velocity(const Work<S>& work, const Sensor& sensor) {
  RIGID_TYPES_OF(S);
  Vector momentum = Vector::zero();
  Real mass = 0.0;
  for (Index index = sensor.bodies.first; index < sensor.bodies.end; ++index) {
    const Body& body = work.model.bodies[index];
    const auto& motion = work.motions[body.link];
    momentum +=
        work.body_mass[index] * S::velocity_at(motion.velocity, motion.frame.locate(body.centre));
    mass += work.body_mass[index];
  }
  if (sensor.tree_mass.wide >= 0) mass = sensor.tree_mass;
  return 1.0 / max(mass, 1e-15) * momentum;
}

// From the contacts of the last evaluation of the forces.
template <class S> void sense_touches(Work<S>& work, const Scatter<typename S::Real>& out) {
  for (const Sensor& sensor : work.model.sensors) {
    if (sensor.kind != Sensor::kTouch) continue;
    const auto force = touch_at(work, sensor);
    out(&Env::sensordata, sensor.address, &force, 1);
  }
}

template <class S> void sense_motion(const Work<S>& work, const Scatter<typename S::Real>& out) {
  RIGID_TYPES_OF(S);
  const Model& model = work.model;
  for (const Sensor& sensor : model.sensors) {
    if (sensor.kind == Sensor::kTouch) continue;
    const auto& [frame, velocity, drift] = work.motions[model.bodies[sensor.bodies.first].link];
    auto values = Tuple<Real, 3>::zero();
    if (sensor.kind == Sensor::kTreeVelocity) {
      const Vector mean = tree_velocity(work, sensor);
      RIGID_EACH(i, S::kDirections) values[model.axes[i]] = mean[i];
    } else if (sensor.kind == Sensor::kVelocimeter) {
      const Vector own = S::velocity_at(velocity, frame.locate(sensor.place));
      for (int i = 0; i < 3; ++i) values[i] = dot(own, frame.rotation * S::vector(sensor.axes[i]));
    } else {
      const Spin spin = S::angular(velocity);
      for (int i = 0; i < 3; ++i) values[i] = dot(spin, frame.rotation.spin(sensor.axes[i]));
    }
    out(&Env::sensordata, sensor.address, values.at, 3);
  }
}

}  // namespace envbatch::rigid::ENVBATCH_ISA
