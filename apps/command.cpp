#include "command.hpp"

#include <fmt/core.h>

#include <cstdio>

namespace driftline {

Option backendOption(BackendOptions& target) {
  return {"--backend", &target.backend, "NAME",
          "auto, cpu, cuda, hip or opencl; auto, the default, takes the best that works"};
}

Option threadsOption(BackendOptions& target) {
  return {.names = "--threads",
          .target = &target.threads,
          .valueName = "N",
          .help = "CPU threads; default: the cores that this process may use",
          .lowest = 1,
          .highest = 4096};
}

Option quietOption(bool& target) { return {"-q,--quiet", &target, "", "Print only warnings and errors"}; }

void warn(std::string_view message) { fmt::print(stderr, "driftline: warning: {}\n", message); }

void printLine(std::string_view label, std::string_view value) { fmt::print("{:<11} {}\n", label, value); }

}  // namespace driftline
