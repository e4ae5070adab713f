// The particles that collisions and cosmic rays bring into a frame.
#pragma once

#include <vector>

#include "simulation/particle.hpp"
#include "simulation/simulation_settings.hpp"

namespace driftline {

/// With continuous readout, events begin one drift time before the frame. Throws UsageError if the settings ask for
/// more particles than fit in memory.
std::vector<Particle> generateEvents(const Detector& detector, const SimulationSettings& settings);

}  // namespace driftline
