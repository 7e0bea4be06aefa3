#include "sim/rigid/stepper.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {
namespace {

template <class T> std::unique_ptr<Engine> make_in(const Model& model) {
  if (model.is_flat) return std::make_unique<Stepper<Flat<T>>>(model);
  return std::make_unique<Stepper<Solid<T>>>(model);
}

}  // namespace

std::unique_ptr<Engine> make_engine(const Model& model, Precision precision) {
  return precision == Precision::kFloat32 ? make_in<float>(model) : make_in<double>(model);
}

}  // namespace envbatch::rigid::ENVBATCH_ISA
