// An output must not bear the ending of a well-known format that it does not have. Any other name will do.
#pragma once

#include <string>

namespace driftline {

/// By its ending: one of the formats that the Python package converts to.
bool isForeignOutput(const std::string& path);

// These throw UsageError.

/// For frames or tracks that are converted if the name is foreign.
void requireDatasetsName(const std::string& path);
void requireHdf5Name(const std::string& path);
void requireArchiveName(const std::string& path);

}  // namespace driftline
