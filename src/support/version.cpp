#include "support/version.hpp"

namespace driftline {

std::string_view releaseVersion() { return DRIFTLINE_VERSION; }

}  // namespace driftline
