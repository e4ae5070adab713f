#pragma once

#include <string_view>

namespace driftline {

/// The release, as "major.minor.patch".
std::string_view releaseVersion();

}  // namespace driftline
