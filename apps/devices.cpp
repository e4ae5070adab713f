#include <fmt/core.h>

#include <map>
#include <memory>

#include "backends/backends.hpp"
#include "backends/self_test/self_test.hpp"
#include "chain/comparison.hpp"
#include "commands.hpp"
#include "detector/detector_file.hpp"
#include "simulation/simulation.hpp"
#include "support/error.hpp"

namespace driftline {
namespace {

struct DevicesOptions {
  bool selfTest = false;
  BackendOptions device;
};

void printDevices() {
  std::map<std::string, u32> counts;
  for (const DeviceInfo& device : listDevices()) {
    // The number is the one that --devices takes.
    const u32 number = counts[device.backend]++;
    const std::string label = device.backend == "cpu" ? "cpu" : fmt::format("{} {}", device.backend, number);
    if (device.name.empty()) {
      printLine(device.backend, fmt::format("not available: {}", device.problem));
    } else if (!device.problem.empty()) {
      printLine(label, fmt::format("{}, not usable: {}", device.name, device.problem));
    } else {
      printLine(label,
                fmt::format("{}, {:.1f} GiB", device.name, static_cast<double>(device.memoryBytes) / (1U << 30U)));
    }
  }
}

/// `check` returns what differs, if anything. An error fails one check and leaves the others to be tried.
bool passes(std::string_view name, const std::function<std::string()>& check) {
  std::string problem;
  try {
    problem = check();
  } catch (const Error& error) {
    problem = error.what();
  }
  fmt::print("  {:20}{}\n", name, problem.empty() ? "ok" : "FAILED: " + problem);
  static_cast<void>(std::fflush(stdout));
  return problem.empty();
}

void runSelfTest(const BackendOptions& options) {
  const auto queue = openQueue(options.backend, options.threads);
  const auto reference = openQueue("cpu-scalar", 1);
  fmt::print("Comparing {} ({}) with one scalar CPU thread\n", queue->info().backend, queue->info().name);

  u32 failures = 0;
  for (const Probe& probe : probes()) {
    const auto check = [&] { return probe.run(*queue) == probe.run(*reference) ? "" : "the results differ"; };
    failures += passes(probe.name, check) ? 0 : 1;
  }
  for (const std::string_view preset : {"pbpb-central", "pbpb-50khz"}) {
    SimulationSettings settings = presetSettings(preset);
    settings.multiplicity = 0.03;
    const Frame frame = simulate(loadDetector("alice"), settings).frame;
    failures += passes(preset, [&] { return compareChains(*queue, *reference, frame).difference; }) ? 0 : 1;
  }
  if (failures != 0) throw Error(fmt::format("{} checks failed; do not use this device", failures));
}

}  // namespace

Command devicesCommand() {
  const auto options = std::make_shared<DevicesOptions>();
  return {"devices",
          "List the devices, or check one against the CPU",
          "  driftline devices\n  driftline devices --self-test --backend hip",
          {{"--self-test", &options->selfTest, "", "Check that the back end gives the CPU's results, bit for bit"},
           backendOption(options->device),
           threadsOption(options->device)},
          [options] {
            if (options->selfTest) return runSelfTest(options->device);
            printDevices();
          }};
}

}  // namespace driftline
