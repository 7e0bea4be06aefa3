// What Gymnasium's envs do to bodies and joints, in Box2D's float32 arithmetic.
#pragma once

#include "sim/box2d/layout.hpp"

namespace envbatch::box2d {

inline bool is_awake(const Body& body) { return body.flags & Body::kAwake; }

inline void wake(Body& body) {
  if (!is_awake(body)) body.flags |= Body::kAwake, body.inertia.idle_time = 0;
}

// Wakes it, if forces move it at all.
inline bool responds(Body& body) {
  if (body.kind == Body::kDynamic) wake(body);
  return body.kind == Body::kDynamic;
}

inline void push(Body& body, Vec force) {
  if (responds(body)) body.motion.force.x += force.x, body.motion.force.y += force.y;
}

inline void twist(Body& body, float torque) {
  if (responds(body)) body.motion.torque += torque;
}

inline void kick(Body& body, Vec impulse, Vec point) {
  if (!responds(body)) return;
  Body::Motion& motion = body.motion;
  const Vec arm{point.x - motion.centre.x, point.y - motion.centre.y};
  motion.velocity.x += body.inertia.inverse_mass * impulse.x;
  motion.velocity.y += body.inertia.inverse_mass * impulse.y;
  motion.spin += body.inertia.inverse_moment * (arm.x * impulse.y - arm.y * impulse.x);
}

inline Vec direction_in_world(const Body& body, Vec local) {
  const float sine = body.motion.sine, cosine = body.motion.cosine;
  return {cosine * local.x - sine * local.y, sine * local.x + cosine * local.y};
}

inline Vec point_in_world(const Body& body, Vec local) {
  const Vec turned = direction_in_world(body, local);
  return {turned.x + body.motion.position.x, turned.y + body.motion.position.y};
}

inline double angle_of(const Hinge& hinge) {
  return hinge.second->motion.angle - hinge.first->motion.angle - hinge.rest_angle;
}

inline double speed_of(const Hinge& hinge) {
  return hinge.second->motion.spin - hinge.first->motion.spin;
}

inline void drive(Hinge& hinge, double speed) {
  wake(*hinge.first), wake(*hinge.second);
  hinge.motor_speed = static_cast<float>(speed);
}

}  // namespace envbatch::box2d
