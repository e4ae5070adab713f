#pragma once

#include "stages/report/report_kernel.hpp"

// clang-format off
#define DL_KERNEL_LIST(ITEM, LANES, WALK, BLOCK) \
  LANES(ReportTracks)
// clang-format on
