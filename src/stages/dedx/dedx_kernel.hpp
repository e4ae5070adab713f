#pragma once

#include "event/hit_lists.hpp"
#include "portable/charge_sample.hpp"
#include "portable/maths.hpp"
#include "stages/dedx/dedx_settings.hpp"

namespace driftline {

/// The mean logarithm of the samples, each clipped to a window round that mean. Unlike a truncated mean it uses every
/// sample and needs no sorting; like it, it is proportional to the charge.
struct EstimateDedx {
  HitListsView lists;
  Span<const ChargeSample> samples;
  DedxSettings settings;
  Span<f32> dedx;

  // A sample's bits are its logarithm, to a wiggle within each octave that averages out over a track.
  static constexpr f32 bitsPerOctave = 2048.F;
  static constexpr f32 bitsPerE = bitsPerOctave / 0.693147F;

  DL_FN void operator()(u32 track) const {
    const Span<const ChargeSample> own = samples.slice(lists.offset[track], lists.count(track));
    i32 low = 0;
    i32 high = 0xFFFF;
    f32 mean = 0;
    for (u32 pass = 0; pass < 3; ++pass) {
      i32 sum = 0;
      i32 count = 0;
      for (u32 at = 0; at < own.size(); ++at) {
        const i32 bits = own[at].bits;
        sum += bits != 0 ? clamp(bits, low, high) : 0;
        count += bits != 0 ? 1 : 0;
      }
      if (count == 0) {
        dedx[track] = 0;
        return;
      }
      mean = toFloat(sum) / toFloat(count);
      low = toInt(mean - settings.clipBelow * bitsPerE);
      high = toInt(mean + settings.clipAbove * bitsPerE);
    }
    constexpr f32 meanWiggle = 1.04F;
    dedx[track] = meanWiggle * smallestChargeSample * exponential(mean / bitsPerE);
  }
};

}  // namespace driftline
