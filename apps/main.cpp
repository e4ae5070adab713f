#include <csignal>
#include <cstdio>
#include <exception>
#include <new>
#include <vector>

#include "commands.hpp"
#include "parser.hpp"
#include "python_commands.hpp"
#include "support/draft_names.hpp"
#include "support/error.hpp"

namespace driftline {
namespace {

constexpr int exitFailure = 1;
constexpr int exitWrongCall = 2;

void run(int count, const char* const* arguments) {
  // Beyond `ulimit -f`, a write should fail with a message and not end the process.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  handOverPythonCommand(count, arguments);
  removeDraftsOnSignals();
  std::vector<Command> commands = {
      recoCommand(),    packCommand(), decompressCommand(), verifyCommand(),  joinCommand(),
      recoverCommand(), infoCommand(), simulateCommand(),   devicesCommand(), settingsCommand(),
  };
  for (Command& command : pythonCommands()) commands.push_back(std::move(command));
  if (const Command* command = parseArguments(commands, count, arguments)) command->run();
  if (std::fflush(stdout) != 0) throw Error("the standard output cannot be written");
}

int report(const char* message, int status) {
  static_cast<void>(std::fprintf(stderr, "driftline: %s\n", message));
  return status;
}

}  // namespace
}  // namespace driftline

int main(int count, char** arguments) {
  using namespace driftline;
  try {
    run(count, arguments);
    return 0;
  } catch (const UsageError& error) {
    return report(error.what(), exitWrongCall);
  } catch (const std::bad_alloc&) {
    return report("out of memory", exitFailure);
  } catch (const std::exception& error) {
    return report(error.what(), exitFailure);
  }
}
