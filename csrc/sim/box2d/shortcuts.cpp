// Gymnasium asks for 180 passes of the velocity solver, and they are most of a step. Rounding often
// brings the passes to a state that they have been in before, after which they only go round in a
// circle. So we ask the library for one pass, run the others with its own functions, and leave out
// the whole circles.
#include "sim/box2d/shortcuts.hpp"

#include <array>
#include <cstring>
#include <utility>

#include "sim/box2d/library.hpp"

namespace envbatch::box2d {
namespace {

struct Velocity {
  float x, y, spin;
};

// Bodies that touch or are joined, and so are solved together.
struct Island {
  void *stack, *listener, *bodies, *contacts;
  Hinge** joints;
  void* positions;
  Velocity* velocities;
  std::int32_t body_count, joint_count;
};

struct ContactRow {
  struct {
    Vec arms[2];
    float normal_impulse, tangent_impulse, constants[3];
  } points[2];
  float constants[19];
  std::int32_t point_count, contact;
};

// It begins with what a joint's methods take.
struct ContactSolver {
  float times[3];
  std::int32_t velocity_passes, position_passes;
  bool starts_warm;
  void *positions, *velocities, *stack, *position_rows;
  ContactRow* rows;
  void* contacts;
  std::int32_t row_count;
};

using SolveJoint = void(Hinge*, const ContactSolver*);

void (*solve_island)(Island*, void*, const void*, const Vec*, bool) = nullptr;
void (*solve_impact)(Island*, const void*, int, int) = nullptr;
void (*solve_contacts)(ContactSolver*) = nullptr;
int (*read_clock)(void*, void*) = nullptr;
// The place of that method among those of any joint.
std::size_t joint_method = 0;
bool runs_passes = false;
thread_local const Island* this_threads_island = nullptr;

void enter_island(Island* island, void* timings, const void* step, const Vec* gravity,
                  bool sleeps) {
  this_threads_island = island;
  solve_island(island, timings, step, gravity, sleeps);
}

void enter_impact(Island* island, const void* step, int one, int other) {
  this_threads_island = island;
  solve_impact(island, step, one, other);
}

class Passes {
 public:
  Passes(const Island& island, ContactSolver& solver) : island_(island), solver_(solver) {}

  void run(int count) {
    if (!can_watch()) {
      for (; count > 0; --count) pass();
      return;
    }
    // A hinge's x and y only add up what the passes give, and may creep while all else repeats.
    // They are zero before each pass, so that they then hold exactly what it gave.
    std::array<Vec, kMostHinges> totals;
    std::array<std::array<Vec, kMostHinges>, kVelocityPasses> gains;
    const int hinges = island_.joint_count;
    for (int index = 0; index < hinges; ++index) totals[index] = take_sum(index);
    for (int done = 0, noted_at = 0; done < count;) {
      if (done % kPassesBetweenNotes == 0) note(), noted_at = done;
      pass();
      for (int index = 0; index < hinges; ++index) gains[done][index] = take_sum(index);
      ++done;
      if (!is_as_noted()) continue;
      const int period = done - noted_at;
      for (const int end = count - (count - done) % period; done < end; ++done) {
        gains[done] = gains[done - period];
      }
      noted_at = done;
    }
    for (int index = 0; index < hinges; ++index) {
      Vec total = totals[index];
      for (int done = 0; done < count; ++done) {
        total.x += gains[done][index].x, total.y += gains[done][index].y;
      }
      island_.joints[index]->impulses.x = total.x, island_.joints[index]->impulses.y = total.y;
    }
  }

 private:
  static constexpr int kMostHinges = 4, kMostValues = 256, kPassesBetweenNotes = 12;

  bool can_watch() const {
    if (island_.joint_count > kMostHinges) return false;
    for (int index = 0; index < island_.joint_count; ++index) {
      if (island_.joints[index]->kind != Hinge::kKind) return false;
    }
    return 3 * island_.body_count + 2 * kMostHinges + 4 * solver_.row_count <= kMostValues;
  }

  void pass() {
    for (int index = 0; index < island_.joint_count; ++index) {
      Hinge* const joint = island_.joints[index];
      reinterpret_cast<SolveJoint*>(joint->methods[joint_method])(joint, &solver_);
    }
    if (solver_.row_count > 0) solve_contacts(&solver_);
  }

  Vec take_sum(int hinge) const {
    Hinge::Impulses& impulses = island_.joints[hinge]->impulses;
    return {std::exchange(impulses.x, 0.0f), std::exchange(impulses.y, 0.0f)};
  }

  // Visits the bits of all that the next pass depends on, for as long as `visit` gives true.
  template <class Visit> bool for_each_value(const Visit& visit) const {
    const auto both = [&visit](float one, float other) {
      std::uint32_t bits[2];
      std::memcpy(&bits[0], &one, sizeof one), std::memcpy(&bits[1], &other, sizeof other);
      return visit(bits[0]) && visit(bits[1]);
    };
    for (int index = 0; index < island_.joint_count; ++index) {
      const Hinge::Impulses& impulses = island_.joints[index]->impulses;
      if (!both(impulses.motor, impulses.limit)) return false;
    }
    for (int index = 0; index < solver_.row_count; ++index) {
      const ContactRow& row = solver_.rows[index];
      for (int point = 0; point < row.point_count; ++point) {
        if (!both(row.points[point].normal_impulse, row.points[point].tangent_impulse))
          return false;
      }
    }
    for (int index = 0; index < island_.body_count; ++index) {
      const Velocity& velocity = island_.velocities[index];
      if (!both(velocity.spin, velocity.x) || !both(velocity.y, 0)) return false;
    }
    return true;
  }

  void note() {
    std::uint32_t* next = noted_.data();
    for_each_value([&next](std::uint32_t bits) { return *next++ = bits, true; });
  }

  bool is_as_noted() const {
    const std::uint32_t* next = noted_.data();
    return for_each_value([&next](std::uint32_t bits) { return *next++ == bits; });
  }

  const Island& island_;
  ContactSolver& solver_;
  std::array<std::uint32_t, 2 * kMostValues> noted_;
};

// The library calls this as the last part of each pass.
void finish_passes(ContactSolver* solver) {
  if (solver->velocity_passes != 1 || !Net::current()) return solve_contacts(solver);
  solve_contacts(solver);
  Passes(*this_threads_island, *solver).run(kVelocityPasses - 1);
}

// A step reads the clock some twenty times, for timings that nobody looks at.
int read_stopped_clock(void* time, void* zone) {
  if (!Net::current()) return read_clock(time, zone);
  std::memset(time, 0, 2 * sizeof(std::int64_t));
  return 0;
}

bool find_joint_method(const LoadedLibrary& file) {
  constexpr std::size_t kExpected = 9;
  void* const* const methods = static_cast<void**>(file.address_of("_ZTV15b2RevoluteJoint")) + 2;
  joint_method = kExpected;
  return methods[kExpected] ==
         file.address_of("_ZN15b2RevoluteJoint24SolveVelocityConstraintsERK12b2SolverData");
}

}  // namespace

void install_shortcuts(const LoadedLibrary& file) {
  file.divert("gettimeofday", read_stopped_clock, read_clock);
  runs_passes = find_joint_method(file) &&
                file.divert("_ZN8b2Island5SolveEP9b2ProfileRK10b2TimeStepRK6b2Vec2b", enter_island,
                            solve_island) &&
                file.divert("_ZN8b2Island8SolveTOIERK10b2TimeStepii", enter_impact, solve_impact) &&
                file.divert("_ZN15b2ContactSolver24SolveVelocityConstraintsEv", finish_passes,
                            solve_contacts);
}

int velocity_passes_to_ask_for() { return runs_passes ? 1 : kVelocityPasses; }

}  // namespace envbatch::box2d
