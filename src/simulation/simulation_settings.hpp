#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "event/frame.hpp"

namespace driftline {

enum class Source { pp, leadLeadCentral, leadLeadMinimumBias, cosmics };

/// Rows `first` to `last` give no clusters.
struct DeadRows {
  u32 first = 0, last = 0;
  std::optional<u32> sector;  ///< all, if not given
};

struct SimulationSettings {
  Source source = Source::leadLeadCentral;
  Readout readout = Readout::triggered;  ///< a triggered frame has one collision or one shower of muons, at time 0
  double rateKhz = 50;                   ///< continuous readout only
  double lengthUs = 300;                 ///< continuous readout only
  double multiplicity = 1;               ///< scales the particles of a collision, or the number of cosmic muons
  u32 seed = 1;
  std::optional<double> bz;  ///< tesla; the detector's nominal field if not given
  double noise = 1;          ///< noise pulses in a million cells of one pad and one time bin

  bool digits = false;  ///< besides the clusters

  bool scattering = true;
  bool energyLoss = true;
  bool secondaries = true;  ///< decays, conversions and delta electrons
  std::vector<DeadRows> deadRows;
  std::optional<FieldMap> fieldMap;
  std::optional<DistortionMap> distortionMap;
};

std::vector<std::string_view> presetNames();

/// "pp", "pbpb-central", "pbpb-50khz" or "cosmics". Throws UsageError for another name.
SimulationSettings presetSettings(std::string_view name);

}  // namespace driftline
