#include "backends/gpu/vendor.hpp"

namespace driftline {

GpuFamily familyOf(const GpuProperties& /*properties*/) { return GpuFamily::amd; }

// Checked before any launch, because the runtime aborts on a device that it has no code for.
std::string missingCode(const GpuProperties& properties) {
  const std::string withFeatures = properties.gcnArchName;
  const std::string architecture = withFeatures.substr(0, withFeatures.find(':'));
  if (std::string("," DRIFTLINE_HIP_ARCHITECTURES ",").find("," + architecture + ",") != std::string::npos) return {};
  return "this build has no code for it; configure with -DDRIFTLINE_HIP_ARCHITECTURES=" + architecture;
}

// HIP 5 cannot map memory into a reserved range.
std::unique_ptr<DeviceMemory> makeContiguousMemory(int /*device*/, std::size_t /*deviceBytes*/) { return nullptr; }

}  // namespace driftline
