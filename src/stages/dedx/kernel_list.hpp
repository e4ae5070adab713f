#pragma once

#include "stages/dedx/dedx_kernel.hpp"

#define DL_KERNEL_LIST(ITEM, LANES, WALK, BLOCK) ITEM(EstimateDedx)
