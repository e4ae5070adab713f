// Transcendental functions as our own polynomials, since each back end's library rounds them differently.
#pragma once

#include "portable/lanes.hpp"

namespace driftline {

constexpr f32 halfTurn = 3.14159265F;

template <class F>
DL_FN F square(F value) {
  return value * value;
}

/// `magnitude` with its sign flipped where `sign` is negative.
template <class F>
DL_FN F timesSignOf(F magnitude, F sign) {
  return floatFromBits(bitsOf(magnitude) ^ (bitsOf(sign) & 0x80000000U));
}

/// False for NaN and infinities.
template <class F>
DL_FN MaskOf<F> isFinite(F value) {
  return abs(value) < 3e38F;
}

/// Natural logarithm of a positive normal number, to 2e-6.
template <class F>
DL_FN F logarithm(F value) {
  constexpr u32 bitsOfRootHalf = 0x3F3504F3U;
  const IntOf<F> exponent = asSigned(bitsOf(value) - bitsOfRootHalf) >> 23;
  const F mantissa = floatFromBits(bitsOf(value) - (asUnsigned(exponent) << 23U));
  const F ratio = (mantissa - 1.F) / (mantissa + 1.F);
  const F ratio2 = ratio * ratio;
  return toFloat(exponent) * 0.693147181F + ratio * (2.F + ratio2 * (0.666666667F + ratio2 * 0.4087F));
}

/// e to the power of `value`, which is clamped to +-80; to 1e-5.
template <class F>
DL_FN F exponential(F value) {
  const F bounded = clamp(value, F(-80.F), F(80.F));
  const IntOf<F> biased = toInt(bounded * 1.44269504F + 127.5F);
  const F rest = bounded - toFloat(biased - 127) * 0.693147181F;
  const F series = 1.F + rest * (1.F + rest * (0.5F + rest * (1.F / 6 + rest * (1.F / 24 + rest * (1.F / 120)))));
  return series * floatFromBits(asUnsigned(biased) << 23U);
}

/// The angle of (x, y), from -pi to pi, to 1e-6; 0 at the origin.
template <class F>
DL_FN F angleOf(F x, F y) {
  const F small = min(abs(x), abs(y));
  const F large = max(max(abs(x), abs(y)), F(1e-30F));
  // Beyond pi/8 the angle is measured from the diagonal, which keeps the series short.
  const MaskOf<F> nearDiagonal = small > large * 0.41421356F;
  const F tangent = select(nearDiagonal, small - large, small) / select(nearDiagonal, small + large, large);
  const F t2 = tangent * tangent;
  F angle = tangent * (1.F + t2 * (-1.F / 3 + t2 * (0.2F + t2 * (-1.F / 7 + t2 * (1.F / 9 - t2 * 0.0795F)))));
  angle = select(nearDiagonal, angle + halfTurn / 4, angle);
  angle = select(abs(y) > abs(x), halfTurn / 2 - angle, angle);
  return timesSignOf(select(x < 0.F, halfTurn - angle, angle), y);
}

/// sin(a) / a and (1 - cos(a)) / a: how far a turn through `a` goes ahead and aside, per unit of arc.
template <class F>
struct ArcFactors {
  F ahead, aside;
};

/// To 3e-6 for angles up to 1.
template <class F>
DL_FN ArcFactors<F> shortArcFactors(F angle) {
  const F a2 = angle * angle;
  return {1.F + a2 * (-1.F / 6 + a2 * (1.F / 120 - a2 * (1.F / 5040))),
          angle * (0.5F + a2 * (-1.F / 24 + a2 * (1.F / 720 - a2 * (1.F / 40320))))};
}

/// For angles up to a half turn, or a little more.
template <class F>
DL_FN ArcFactors<F> arcFactors(F angle) {
  F part = angle * 0.25F;
  ArcFactors<F> arc = shortArcFactors(part);
  DL_UNROLL
  for (u32 doubling = 0; doubling < 2; ++doubling) {
    arc = {arc.ahead * (1.F - part * arc.aside), part * square(arc.ahead)};
    part = part + part;
  }
  return arc;
}

}  // namespace driftline
