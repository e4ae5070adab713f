#pragma once

#include "portable/types.hpp"

namespace driftline {

struct DedxSettings {
  f32 clipBelow = 1.F;
  f32 clipAbove = 0.3F;
};

}  // namespace driftline
