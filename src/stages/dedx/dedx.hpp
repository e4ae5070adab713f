#pragma once

#include <vector>

#include "compute/queue.hpp"
#include "event/charge_measurement.hpp"
#include "event/device_frame.hpp"
#include "stages/dedx/dedx_settings.hpp"
#include "support/setting.hpp"

namespace driftline {

std::vector<Setting> describe(DedxSettings& settings);

/// Each track's dE/dx, from a measurement for each of its hits; 0 where its clusters have no charge.
Buffer<Ionisation> estimateDedx(Queue& queue, const Medium& medium, const Candidates& fitted,
                                Span<const ChargeMeasurement> charges, DedxSettings settings);

}  // namespace driftline
