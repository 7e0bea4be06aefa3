// The C library's maths, called exactly as Python and NumPy call it.
//
// These are out of line so that the compiler can neither merge a sine and a cosine into one call
// nor turn pow(x, 2) into x * x. Either changes a last bit now and then, which a chaotic system
// such as Acrobot blows up within an episode.
#pragma once

namespace envbatch::libm {

double sine(double angle);
double cosine(double angle);
double square(double value);                  // value ** 2
double square_float32(double value);          // numpy.float32(value) ** 2
double modulo(double value, double divisor);  // value % divisor, for a positive divisor

}  // namespace envbatch::libm
