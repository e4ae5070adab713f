#pragma once

#include "entropy/learning_kernels.hpp"

#define DL_KERNEL_LIST(ITEM, LANES, WALK, BLOCK) ITEM(PruneLevel) ITEM(MarkTables) ITEM(TakeRoots)
