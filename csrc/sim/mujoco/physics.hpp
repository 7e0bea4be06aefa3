// One model and its data, which Python owns. A thread loads one env after another into them.
#pragma once

#include <string>

#include "sim/mujoco/arrays.hpp"
#include "sim/mujoco/library.hpp"

namespace envbatch::mujoco {

class Physics : public Arrays {
 public:
  Physics(const Setup& setup, std::size_t index, const Library& library)
      : library_(library),
        model_(reinterpret_cast<Model*>(setup.borrowed.at("model").at(index).address)),
        data_(reinterpret_cast<Data*>(setup.borrowed.at("data").at(index).address)),
        frames_(static_cast<int>(setup.tables.at("frame_skip").at(0))),
        signature_(static_cast<int>(setup.tables.at("state_signature").at(0))) {
    const auto find = [&](const char* name) { return array_of(setup, name, index); };
    qpos = find("qpos"), qvel = find("qvel"), ctrl = find("ctrl");
    xpos = find("xpos"), xipos = find("xipos"), site_xpos = find("site_xpos");
    cinert = find("cinert"), cvel = find("cvel"), cfrc_ext = find("cfrc_ext");
    qfrc_actuator = find("qfrc_actuator"), qfrc_constraint = find("qfrc_constraint");
    ten_length = find("ten_length"), ten_velocity = find("ten_velocity");
    body_mass = find("body_mass"), init_qpos = find("init_qpos"), init_qvel = find("init_qvel");
    set_timestep(setup.tables.at("timestep").at(0));
  }

  void set_timestep(double seconds) { timestep = seconds, dt = seconds * frames_; }

  static Numbers array_of(const Setup& setup, const std::string& name, std::size_t index) {
    const Borrowed array = setup.borrowed.at(name).at(index);
    return {reinterpret_cast<double*>(array.address), array.size};
  }

  // Must come before any of the calls below, on the thread that makes them.
  void report_to(MessageCatcher& catcher) { catcher_ = &catcher; }

  void advance(Action action) {
    control(action);
    catcher_->guard([this] {
      for (int frame = 0; frame < frames_; ++frame) library_.step(model_, data_);
    });
  }

  // Gymnasium does this after every step, but only cfrc_ext needs it.
  void find_body_forces() { call(library_.find_body_forces); }
  void forward() { call(library_.forward); }
  void clear() { call(library_.reset_data); }

  void load(const double* state) {
    catcher_->guard([&] { library_.set_state(model_, data_, state, signature_); });
  }
  void save(double* state) {
    catcher_->guard([&] { library_.get_state(model_, data_, state, signature_); });
  }

 private:
  void call(void (*function)(const Model*, Data*)) {
    catcher_->guard([&] { function(model_, data_); });
  }

  const Library& library_;
  MessageCatcher* catcher_ = nullptr;
  Model* model_;
  Data* data_;
  int frames_, signature_;
};

}  // namespace envbatch::mujoco
