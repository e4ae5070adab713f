// Outputs replace older files, but not raw data, which a slip such as `-o *.h5` would lose for good.
// Each of these throws UsageError. They look only into regular files, and let pass what they cannot read.
#pragma once

#include <string>
#include <vector>

namespace driftline {

void refuseTracksOverFrame(const std::string& path);

/// An archive that is copied from `sources` may replace one of digits if they have digits too.
void refuseClustersOverDigits(const std::string& path, const std::vector<std::string>& sources = {});

/// For statistics and counters, over any HDF5 file or archive.
void refuseJsonOverData(const std::string& path);

}  // namespace driftline
