// One model and its data, which Python owns, with the calls that DeepMind Control makes on them.
#pragma once

#include "families/dm_control/scene.hpp"

namespace envbatch::dm_control {

// Where the reference raises its PhysicsError. Python knows it by these first words.
struct InvalidState : std::runtime_error {
  explicit InvalidState(const std::string& warning)
      : std::runtime_error("Physics state is invalid. " + warning) {}
};

class Simulation : public Scene {
 public:
  Simulation(const Setup& setup, std::size_t index, const mujoco::Library& library)
      : Scene(setup, index),
        library_(library),
        model_(lent<mujoco::Model>(setup, "model", index)),
        data_(lent<mujoco::Data>(setup, "data", index)),
        time_(*lent<double>(setup, "time", index)),
        disabled_(*lent<int>(setup, "disableflags", index)),
        integrator_(*lent<int>(setup, "integrator", index)),
        contacts_(*lent<int>(setup, "ncon", index)),
        warning_counts_(lent<int>(setup, "warning", index),
                        setup.borrowed.at("warning").at(index).size),
        signature_(whole(setup, "state_signature")),
        no_motors_(whole(setup, "mjDSBL_ACTUATION")),
        no_sensors_(whole(setup, "mjDSBL_SENSOR")),
        runge_kutta_(whole(setup, "mjINT_RK4")) {}

  // Must come before any of the calls below, on the thread that makes them.
  void report_to(mujoco::MessageCatcher& catcher) {
    catcher_ = &catcher;
    forgive();
  }

  // Throws if MuJoCo has warned of anything since the last call of this or of `forgive`.
  void require_valid() {
    if (const int before = warnings_; forgive(), warnings_ != before) {
      throw InvalidState(catcher_->warning());
    }
  }
  void forgive() {
    warnings_ = 0;
    // Each count comes before the next warning's detail.
    for (std::size_t index = 0; index < warning_counts_.size(); index += 2) {
      warnings_ += warning_counts_[index];
    }
  }

  void clear() {
    call(library_.reset_data);
    forgive();
  }
  // Works out all that follows from the state, with no force from the motors.
  void pose() {
    const Disabling unpowered(disabled_, no_motors_);
    call(library_.forward);
  }
  bool has_contacts() const { return contacts_ > 0; }
  void set_time(double seconds) { time_ = seconds; }

  // The reference's step, which goes on from what is in the data and leaves it ready for the next.
  void step_as_it_stands(int frames) {
    finish_frame();
    for (int frame = 1; frame < frames; ++frame) call(library_.step);
    begin_frame();
  }
  void finish_frame() { call(integrator_ == runge_kutta_ ? library_.step : library_.step2); }
  void begin_frame() { call(library_.step1); }

  // The same numbers from the state alone, with none worked out that the task does not need.
  void step_for(unsigned needs, int frames) {
    const int unsensed = frames - (needs & kForceSensors ? 1 : 0);
    {
      const Disabling numb(disabled_, no_sensors_);
      for (int frame = 0; frame < unsensed; ++frame) call(library_.step);
    }
    if (unsensed < frames) call(library_.step);
    call(library_.check_positions);
    call(library_.check_velocities);
    if (needs) call(library_.kinematics);
    if (!(needs & kMotionSensors)) return;
    call(library_.find_centres);
    call(library_.find_velocities);
    if (needs & kTreeVelocity) call(library_.find_tree_velocities);
    call(library_.sense_positions);
    call(library_.sense_velocities);
  }

  void load(const double* state) {
    catcher_->guard([&] { library_.set_state(model_, data_, state, signature_); });
  }
  void save(double* state) {
    catcher_->guard([&] { library_.get_state(model_, data_, state, signature_); });
  }

 private:
  class Disabling {
   public:
    Disabling(int& flags, int flag) : flags_(flags), before_(flags) { flags |= flag; }
    Disabling(const Disabling&) = delete;
    ~Disabling() { flags_ = before_; }

   private:
    int& flags_;
    const int before_;
  };

  template <class T> static T* lent(const Setup& setup, const char* name, std::size_t index) {
    return reinterpret_cast<T*>(setup.borrowed.at(name).at(index).address);
  }
  static int whole(const Setup& setup, const char* name) {
    return static_cast<int>(setup.tables.at(name).at(0));
  }

  void call(mujoco::Library::Stage stage) {
    catcher_->guard([&] { stage(model_, data_); });
  }

  const mujoco::Library& library_;
  mujoco::MessageCatcher* catcher_ = nullptr;
  mujoco::Model* const model_;
  mujoco::Data* const data_;
  double& time_;
  int& disabled_;
  const int &integrator_, &contacts_;
  const mujoco::Span<int> warning_counts_;
  int warnings_ = 0;
  const int signature_, no_motors_, no_sensors_, runge_kutta_;
};

}  // namespace envbatch::dm_control
