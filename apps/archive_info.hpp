#pragma once

#include <string>

namespace driftline {

/// What an archive holds, what made it, and where its bits go.
void printArchiveInfo(const std::string& path);

}  // namespace driftline
