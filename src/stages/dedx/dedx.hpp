#pragma once

#include <vector>

#include "compute/queue.hpp"
#include "event/device_frame.hpp"
#include "portable/charge_sample.hpp"
#include "stages/dedx/dedx_settings.hpp"
#include "support/setting.hpp"

namespace driftline {

std::vector<Setting> describe(DedxSettings& settings);

/// Each track's ionisation in ADC counts per cm, from a sample for each hit; 0 where its clusters have no charge.
Buffer<f32> estimateDedx(Queue& queue, const HitLists& lists, Span<const ChargeSample> samples,
                         const DedxSettings& settings);

}  // namespace driftline
