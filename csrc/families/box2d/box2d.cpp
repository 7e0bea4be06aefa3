#include "families/box2d/lander.hpp"
#include "families/box2d/racer.hpp"
#include "families/box2d/task_envs.hpp"
#include "families/box2d/task_layer.hpp"
#include "families/box2d/walker.hpp"

namespace envbatch {

std::shared_ptr<box2d::WorldLayer> box2d::make_layer(const std::string& kind,
                                                     const std::shared_ptr<single::Chain>& chain,
                                                     const Setup& setup) {
  if (kind == "lunar_lander") return std::make_shared<TaskLayer<Lander>>(chain, setup);
  if (kind == "bipedal_walker") return std::make_shared<TaskLayer<Walker>>(chain, setup);
  if (kind == "car_racing") return std::make_shared<TaskLayer<Racer>>(chain, setup);
  throw std::invalid_argument("there is no Box2D task named " + kind);
}

namespace ENVBATCH_ISA {

std::unique_ptr<Envs> make_lunar_lander(const Setup& setup) {
  return std::make_unique<box2d::TaskEnvs<box2d::Lander>>(setup);
}

std::unique_ptr<Envs> make_bipedal_walker(const Setup& setup) {
  return std::make_unique<box2d::TaskEnvs<box2d::Walker>>(setup);
}

std::unique_ptr<Envs> make_car_racing(const Setup& setup) {
  return std::make_unique<box2d::TaskEnvs<box2d::Racer>>(setup);
}

}  // namespace ENVBATCH_ISA
}  // namespace envbatch
