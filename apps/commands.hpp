#pragma once

#include "command.hpp"

namespace driftline {


}  // namespace driftline
