// What tasks observe besides the state, as MuJoCo defines it.
#pragma once

#include "sim/rigid/engine.hpp"
#include "sim/rigid/forces.hpp"
#include "sim/rigid/masses.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

// Writes lanes to the arrays of their envs.
template <class Real> struct Scatter {
  Env* envs;
  std::size_t count;

  void operator()(double* Env::* array, std::size_t first, const Real* values,
                  std::size_t size) const {
    for (std::size_t lane = 0; lane < count; ++lane) {
      double* const row = envs[lane].*array + first;
      // The sign of a zero can depend on what the other lanes needed, so none is negative.
      for (std::size_t index = 0; index < size; ++index)
        row[index] = values[index].values[lane] + 0.0;
    }
  }
  void operator()(double* Env::* array, const std::vector<Real>& values) const {
    (*this)(array, 0, values.data(), values.size());
  }
};

template <class S> class Readings {
  RIGID_TYPES_OF(S);

 public:
  explicit Readings(Work<S>& work)
      : work_(work),
        model_(work.model),
        centres_(model_.bodies.size()),
        body_forces_(model_.bodies.size()),
        values_(std::max(10 * model_.bodies.size(), 3 * model_.sites.size())) {}

  void write(const Scatter<Real>& out, unsigned wanted) {
    if (wanted & kPlaces) {
      write_places(out, &Env::xpos, model_.bodies, &Body::place);
      write_places(out, &Env::xipos, model_.bodies, &Body::centre);
      write_places(out, &Env::site_xpos, model_.sites, &Site::place);
    }
    if (wanted & kOrientations) write_orientations(out);
    if constexpr (S::kIsSolid) {
      if (wanted & (kBodyMotion | kBodyForces)) find_centres();
      if (wanted & kBodyMotion) write_body_motion(out);
      if (wanted & kBodyForces) write_body_forces(out);
    }
    if (wanted & kMotorForces) out(&Env::qfrc_actuator, work_.motor_forces);
    if (wanted & kConstraintForces) write_constraint_forces(out);
    if (wanted & kTendons) {
      out(&Env::ten_length, work_.tendon_lengths);
      out(&Env::ten_velocity, work_.tendon_speeds);
    }
  }

 private:
  template <class Item>
  void write_places(const Scatter<Real>& out, double* Env::* array, const std::vector<Item>& items,
                    Triple Item::* local) {
    Real* next = values_.data();
    for (const Item& item : items) {
      Vector place = S::vector(item.*local);
      if (item.link != 0) place = work_.motions[item.link].frame.locate(item.*local) + work_.origin;
      RIGID_EACH(i, S::kDirections) next[model_.axes[i]] = place[i];
      if constexpr (!S::kIsSolid) next[model_.axes[2]] = (item.*local)[2];
      next += 3;
    }
    out(array, 0, values_.data(), 3 * items.size());
  }

  void write_orientations(const Scatter<Real>& out) {
    Real* next = values_.data();
    for (const Body& body : model_.bodies) {
      for (const Triple& local : body.axes) {
        const Vector axis = work_.motions[body.link].frame.rotation * S::vector(local);
        RIGID_EACH(i, S::kDirections) next[3 * model_.axes[i]] = axis[i];
        if constexpr (!S::kIsSolid) next[3 * model_.axes[2]] = local[2];
        ++next;
      }
      next += 6;
    }
    out(&Env::xmat, 0, values_.data(), 9 * model_.bodies.size());
  }

  Vector centre_of(const Body& body) const {
    return work_.motions[body.link].frame.locate(body.centre);
  }

  // Of the mass of each tree, kept under its root.
  void find_centres() {
    Real* const masses = values_.data();
    for (Index index = 0; index < centres_.size(); ++index) {
      const Body& body = model_.bodies[index];
      centres_[index] = Vector::zero(), masses[index] = 0.0;
      centres_[body.root] += work_.body_mass[index] * centre_of(body);
      masses[body.root] += work_.body_mass[index];
    }
    for (Index index = 1; index < centres_.size(); ++index) {
      const Body& body = model_.bodies[index];
      if (body.root != index) continue;
      if (body.tree_mass.wide < 1e-15) {
        const Vector mean = 1.0 / max(masses[index], 1e-15) * centres_[index];
        centres_[index] = select(masses[index] < 1e-15, centre_of(body), mean);
        continue;
      }
      // MuJoCo divides by the mass that the model was compiled with, and so the origin matters.
      const Real gained = masses[index] - body.tree_mass;
      const Mask is_rounding = abs(gained) < Real(body.tree_mass) * Real::either(1e-14, 1e-6);
      centres_[index] = Real(1.0) / body.tree_mass *
                        (centres_[index] + select(is_rounding, 0.0, gained) * work_.origin);
    }
  }

  template <int Size> static Real* put(Real* next, const Tuple<Real, Size>& values) {
    RIGID_EACH(i, Size) next[i] = values[i];
    return next + Size;
  }

  void write_body_motion(const Scatter<Real>& out) {
    Real* next = put(values_.data(), Tuple<Real, 10>::zero());
    for (Index index = 1; index < centres_.size(); ++index) {
      const Body& body = model_.bodies[index];
      const Vector offset = centre_of(body) - centres_[body.root];
      const Vector lever = work_.body_mass[index] * offset;
      auto moments = work_.motions[body.link].frame.rotation * own_moments(work_, index);
      S::add_point(moments, offset, lever);
      next = put(next, Vector{moments(0, 0), moments(1, 1), moments(2, 2)});
      next = put(next, Vector{moments(0, 1), moments(0, 2), moments(1, 2)});
      next = put(next, lever);
      *next++ = work_.body_mass[index];
    }
    out(&Env::cinert, 0, values_.data(), 10 * centres_.size());

    next = values_.data();
    for (const Body& body : model_.bodies) {
      const Screw& velocity = work_.motions[body.link].velocity;
      next = put(next, join(S::angular(velocity), S::velocity_at(velocity, centres_[body.root])));
    }
    out(&Env::cvel, 0, values_.data(), 6 * centres_.size());
  }

  void write_body_forces(const Scatter<Real>& out) {
    for (Index body = 0; body < body_forces_.size(); ++body) {
      body_forces_[body] = work_.is_pushed ? push_on(work_, body) : Screw::zero();
    }
    const auto add = [&](Index index, const Screw& force, bool is_grounded) {
      const Geom* first = &model_.geoms[model_.pairs[index].first];
      const Geom* second = &model_.geoms[model_.pairs[index].second];
      if (is_grounded && first->link != 0) std::swap(first, second);
      body_forces_[first->body] -= force;
      body_forces_[second->body] += force;
    };
    for (const auto& row : work_.ground_rows) add(row.pair, row.force() * row.direction, true);
    for (const auto& touch : work_.touches) {
      add(touch.pair, work_.force_of(touch) * touch.direction, false);
    }

    Real* next = put(values_.data(), Screw::zero());
    for (Index body = 1; body < body_forces_.size(); ++body) {
      const Vector force = S::linear(body_forces_[body]);
      const Vector centre = centres_[model_.bodies[body].root];
      next = put(next, join(S::angular(body_forces_[body]) - cross(centre, force), force));
    }
    out(&Env::cfrc_ext, 0, values_.data(), 6 * body_forces_.size());
  }

  void write_constraint_forces(const Scatter<Real>& out) {
    auto& links = work_.link_forces;
    for (Screw& force : links) force = Screw::zero();
    for (Index index = static_cast<Index>(links.size()) - 1; index > 0; --index) {
      const Link& link = model_.links[index];
      for (Index each = work_.ground_ends[index - 1]; each < work_.ground_ends[index]; ++each) {
        links[index] += work_.ground_rows[each].force() * work_.ground_rows[each].direction;
      }
      for (Index dof = link.dofs.first; dof < link.dofs.end; ++dof) {
        work_.spare[dof] = dot(work_.dofs[dof].axis, links[index]);
      }
      links[link.parent] += links[index];
    }
    for (const auto& row : work_.limit_rows) work_.spare[row.dof] += row.sign * row.force();
    for (Index row = 0; row < work_.coupled_rows.size(); ++row) {
      const Real force = work_.coupled_rows[row].force();
      for (Index dof = 0; dof < model_.dofs; ++dof)
        work_.spare[dof] += force * work_.coupling(row)[dof];
    }
    out(&Env::qfrc_constraint, work_.spare);
  }

  Work<S>& work_;
  const Model& model_;
  std::vector<Vector> centres_;
  std::vector<Screw> body_forces_;
  std::vector<Real> values_;
};

}  // namespace envbatch::rigid::ENVBATCH_ISA
