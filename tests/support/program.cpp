#include "support/program.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdlib>

namespace driftline {

ProgramResult runProgram(const ScratchFolder& folder, const std::string& arguments, const std::string& prelude) {
  const ScratchFolder streams;
  const std::string command = fmt::format("cd '{}' && {} '{}' {} >'{}' 2>'{}'", folder.path(), prelude,
                                          DRIFTLINE_PROGRAM, arguments, streams.file("output"), streams.file("errors"));
  // NOLINTNEXTLINE(bugprone-command-processor): the tests call the program as users do
  const int status = std::system(command.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), streams.read("output"),
          streams.read("errors")};
}

}  // namespace driftline
