#pragma once

#include "stages/fit/fit_kernels.hpp"
#include "stages/fit/report_kernel.hpp"

#define DL_KERNEL_LIST(ITEM, LANES, WALK, BLOCK) \
  WALK(FitOutwards) WALK(FitInwards) ITEM(JudgeFits) ITEM(CountFittedHits) ITEM(KeepFitted) ITEM(ReportTracks)
