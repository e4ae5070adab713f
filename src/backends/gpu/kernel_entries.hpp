// Follows a kernel list, and defines DL_LIST_NAME(), which gives its kernels for CUDA or HIP. A unity build includes
// it once for each list.

#include "backends/gpu/shapes.hpp"

#define DL_TUNE(Kernel)                                                  \
  template <>                                                            \
  struct Tuned<Kernel> {                                                 \
    static constexpr Tuning tuning = tuningFor(compiledFamily, #Kernel); \
  };

#define DL_ENTRY(Kernel, shape, function) \
  {#Kernel, &typeid(Kernel), KernelShape::shape, reinterpret_cast<const void*>(function<Kernel>)},
#define DL_ITEM_ENTRY(Kernel) DL_ENTRY(Kernel, item, runItems)
#define DL_LANES_ENTRY(Kernel) DL_ENTRY(Kernel, lanes, runLanes)
#define DL_WALK_ENTRY(Kernel) DL_ENTRY(Kernel, walk, runWalks)
#define DL_BLOCK_ENTRY(Kernel) DL_ENTRY(Kernel, block, runBlocks)

namespace driftline::gpu_kernels {

DL_KERNEL_LIST(DL_TUNE, DL_TUNE, DL_TUNE, DL_TUNE)

GpuKernels DL_LIST_NAME() {
  static const GpuKernel entries[] = {DL_KERNEL_LIST(DL_ITEM_ENTRY, DL_LANES_ENTRY, DL_WALK_ENTRY, DL_BLOCK_ENTRY)};
  return {entries, sizeof entries / sizeof(GpuKernel)};
}

}  // namespace driftline::gpu_kernels
