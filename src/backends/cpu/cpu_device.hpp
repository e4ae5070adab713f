#pragma once

#include <memory>

#include "compute/device.hpp"

namespace driftline {

enum class CpuVariant { scalar, avx2, avx512 };

/// The widest that the processor has, unless DRIFTLINE_SCALAR=1 or DRIFTLINE_AVX2=1 is in the environment.
CpuVariant bestCpuVariant();

DeviceInfo describeCpu(CpuVariant variant, u32 threads);
std::unique_ptr<Device> openCpu(CpuVariant variant, u32 threads);

}  // namespace driftline
