#include "core/libm.hpp"

#include <cmath>

namespace envbatch::libm {
namespace {

const volatile float kTwo = 2;

}  // namespace

double sine(double angle) { return std::sin(angle); }
double cosine(double angle) { return std::cos(angle); }
double square(double value) { return std::pow(value, double{kTwo}); }
double square_float32(double value) { return std::pow(static_cast<float>(value), kTwo); }

double modulo(double value, double divisor) {
  const double remainder = std::fmod(value, divisor);
  return remainder < 0 ? remainder + divisor : remainder;
}

}  // namespace envbatch::libm
