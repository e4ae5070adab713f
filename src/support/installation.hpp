#pragma once

#include <filesystem>

namespace driftline {

/// PREFIX/lib/driftline, which holds the plug-ins, found from the program, library or Python module that this code is
/// part of. Empty if that cannot be told.
std::filesystem::path pluginFolder();

}  // namespace driftline
