// The polynomials behind the sines and cosines that do not come from the C library.
#pragma once

namespace envbatch {

inline constexpr double kPi = 3.141592653589793;

// Chebyshev fits of (sin(x) - x) / x^3 and (cos(x) - 1) / x^2 in x^2, for |x| up to pi/2.
inline constexpr double kSineSeries[] = {-0.16666666666666666,    0.008333333333333316,
                                         -0.00019841269841254955, 2.755731921915843e-06,
                                         -2.5052107616384595e-08, 1.6058977272815506e-10,
                                         -7.643969031052769e-13,  2.731428986122616e-15};
inline constexpr double kCosineSeries[] = {-0.5,
                                           0.04166666666666634,
                                           -0.0013888888888860676,
                                           2.4801587292437113e-05,
                                           -2.755731776616188e-07,
                                           2.0876630792310255e-09,
                                           -1.1464687487845909e-11,
                                           4.627646089543635e-14};

}  // namespace envbatch
