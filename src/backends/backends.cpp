#include "backends/backends.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "backends/cpu/cpu_device.hpp"
#include "backends/cpu/threads.hpp"
#include "backends/plugin.hpp"
#include "support/error.hpp"

namespace driftline {
namespace {

constexpr std::array<std::string_view, 3> pluginNames{"cuda", "hip", "opencl"};
constexpr u32 maxThreads = 1024;

/// A plug-in is never unloaded: drivers keep threads running, and its exceptions outlive the call.
const Plugin& loadPlugin(std::string_view backend) {
  std::error_code ignored;
  const auto prefix = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().parent_path();
  const std::filesystem::path file = prefix / DRIFTLINE_PLUGIN_DIR / fmt::format("{}.so", backend);
  if (prefix.empty() || !std::filesystem::exists(file, ignored)) throw Error("it is not part of this build");

  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "driftlinePlugin") : nullptr;
  if (entry == nullptr) throw Error(fmt::format("it cannot be loaded: {}", dlerror()));
  const Plugin& plugin = *reinterpret_cast<decltype(&driftlinePlugin)>(entry)();
  if (std::string_view(plugin.version) != DRIFTLINE_VERSION) {
    throw Error(fmt::format("{} is from release {}", file.string(), plugin.version));
  }
  return plugin;
}

std::unique_ptr<Queue> openFirstUsable(std::string_view backend, u32 threads) {
  const Plugin& plugin = loadPlugin(backend);
  std::string problems;
  u32 index = 0;
  for (const DeviceInfo& device : plugin.listDevices()) {
    if (device.problem.empty()) return std::make_unique<Queue>(plugin.open(index, threads));
    problems += fmt::format("{}{}: {}", index++ == 0 ? "" : "; ", device.name, device.problem);
  }
  throw Error(problems);
}

/// OpenCL is not tried: the devices that can load its kernels are CPUs, where the CPU back end is faster.
std::unique_ptr<Queue> openBest(u32 threads) {
  for (const std::string_view backend : {"cuda", "hip"}) {
    try {
      return openFirstUsable(backend, threads);
    } catch (const Error&) {
      continue;  // `driftline devices` gives the reason
    }
  }
  return std::make_unique<Queue>(openCpu(bestCpuVariant(), threads));
}

}  // namespace

std::unique_ptr<Queue> openQueue(std::string_view backend, u32 threads) {
  if (threads > maxThreads)
    throw UsageError(fmt::format("{} threads are too many; the limit is {}", threads, maxThreads));
  if (threads == 0) threads = std::min(allowedThreads(), maxThreads);

  if (backend == "auto") return openBest(threads);
  if (backend == "cpu") return std::make_unique<Queue>(openCpu(bestCpuVariant(), threads));
  if (backend == "cpu-scalar") return std::make_unique<Queue>(openCpu(CpuVariant::scalar, threads));
  if (std::find(pluginNames.begin(), pluginNames.end(), backend) == pluginNames.end()) {
    throw UsageError(fmt::format("unknown back end '{}'; choose auto, cpu, cpu-scalar, cuda, hip or opencl", backend));
  }
  try {
    return openFirstUsable(backend, threads);
  } catch (const Error& error) {
    throw Error(fmt::format("the {} back end is not available: {}", backend, error.what()));
  }
}

std::vector<DeviceInfo> listDevices() {
  std::vector<DeviceInfo> devices{describeCpu(bestCpuVariant(), allowedThreads())};
  for (const std::string_view backend : pluginNames) {
    try {
      for (DeviceInfo& device : loadPlugin(backend).listDevices()) devices.push_back(std::move(device));
    } catch (const Error& error) {
      devices.push_back({.backend = std::string(backend), .problem = error.what()});
    }
  }
  return devices;
}

}  // namespace driftline
