// The entry point of a back end that is loaded at run time. Internal: a plug-in works only with the program that it
// was built with.
#pragma once

#include <memory>
#include <vector>

#include "compute/device.hpp"

namespace driftline {

struct Plugin {
  const char* version;
  /// Throws Error if there is no driver or no device.
  std::vector<DeviceInfo> (*listDevices)();
  /// `index` counts the listed devices.
  std::unique_ptr<Device> (*open)(u32 index, u32 hostThreads);
  /// For a runtime in which each thread has a current device. It does not throw.
  void (*attachThread)(u32 index) = nullptr;
};

}  // namespace driftline

extern "C" __attribute__((visibility("default"))) const driftline::Plugin* driftlinePlugin();
