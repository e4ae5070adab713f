#include "support/python_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

#include "support/error.hpp"
#include "support/installation.hpp"
#include "support/text.hpp"

namespace driftline {
namespace {

std::string environmentValue(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

struct PythonInstallation {
  std::filesystem::path site;  ///< the folder that holds the package
  std::string interpreter;
};

PythonInstallation findPython() {
  const std::filesystem::path lib = pluginFolder().parent_path();
  std::error_code ignored;
  PythonInstallation found;
  std::vector<std::filesystem::path> candidates;
  if (std::filesystem::exists(lib.parent_path() / "__main__.py", ignored)) {
    // A wheel, whose package holds the program. It lies in ENVIRONMENT/lib/pythonX.Y/site-packages.
    found = {lib.parent_path().parent_path(), "python3"};
    candidates = {found.site / "../../../bin/python3"};
  } else {
    std::ifstream note(lib / "driftline/python.txt");
    std::string builtWith;
    std::getline(std::getline(note, found.interpreter), builtWith);
    found.site = lib / found.interpreter / "site-packages";
    for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
      const std::filesystem::path active = environmentValue(variable);
      if (!active.empty()) candidates.push_back(active / "bin" / found.interpreter);
    }
    candidates.emplace_back(builtWith);
  }
  if (!std::filesystem::exists(found.site / "driftline/__main__.py", ignored)) {
    throw Error(
        "this needs Driftline's Python package, which this build lacks. With Python 3.11 or later, run "
        "`pip install .` in the source folder, and use the `driftline` command that it installs");
  }
  const auto usable =
      std::ranges::find_if(candidates, [](const auto& path) { return access(path.c_str(), X_OK) == 0; });
  if (usable != candidates.end()) found.interpreter = usable->lexically_normal();
  if (const std::string chosen = environmentValue("DRIFTLINE_PYTHON"); !chosen.empty()) found.interpreter = chosen;
  return found;
}

/// The arguments and environment of a call, as the system takes them.
class PythonCall {
 public:
  explicit PythonCall(const std::vector<std::string>& arguments) {
    const PythonInstallation python = findPython();
    // -P keeps a user's own driftline.py, or random.py, in the working folder from being imported.
    words_ = {python.interpreter, "-P", "-m", "driftline"};
    words_.insert(words_.end(), arguments.begin(), arguments.end());
    const std::string path = environmentValue("PYTHONPATH");
    variables_ = {fmt::format("PYTHONPATH={}{}{}", python.site.string(), path.empty() ? "" : ":", path)};
    for (char** variable = environ; *variable != nullptr; ++variable) {
      if (!std::string_view(*variable).starts_with("PYTHONPATH=")) variables_.emplace_back(*variable);
    }
  }

  const char* program() const { return words_.front().c_str(); }
  std::vector<char*> words() { return pointersTo(words_); }
  std::vector<char*> variables() { return pointersTo(variables_); }

  [[noreturn]] void failToStart(int cause) const {
    throw Error(fmt::format("this needs Python, but {} cannot be run: {}. DRIFTLINE_PYTHON chooses another", program(),
                            std::generic_category().message(cause)));
  }

 private:
  static std::vector<char*> pointersTo(std::vector<std::string>& texts) {
    std::vector<char*> pointers(texts.size() + 1, nullptr);
    std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
    return pointers;
  }

  std::vector<std::string> words_, variables_;
};

/// Returns the child's status as waitpid gives it, and what it wrote to its standard error.
std::pair<int, std::string> runAndListen(PythonCall& call) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) call.failToStart(errno);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  // The caller may block signals for a thread of its own, but an interrupt must still end the child.
  posix_spawnattr_t attributes;
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int cause =
      posix_spawnp(&child, call.program(), &actions, &attributes, call.words().data(), call.variables().data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string messages;
  std::array<char, 4096> piece{};
  for (ssize_t size = 0; (size = read(ends[0], piece.data(), piece.size())) != 0;) {
    if (size < 0 && errno != EINTR) break;
    if (size > 0) messages.append(piece.data(), static_cast<std::size_t>(size));
  }
  close(ends[0]);
  if (cause != 0) call.failToStart(cause);
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return {status, messages};
}

}  // namespace

void becomePython(const std::vector<std::string>& arguments) {
  PythonCall call(arguments);
  execvpe(call.program(), call.words().data(), call.variables().data());
  call.failToStart(errno);
}

void runPython(const std::vector<std::string>& arguments, std::vector<std::string>& warnings) {
  constexpr std::string_view ours = "driftline: ", warning = "driftline: warning: ";
  PythonCall call(arguments);
  const auto [status, messages] = runAndListen(call);
  std::string failure = "Python ended without a message";
  std::istringstream lines(messages);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(warning)) {
      warnings.push_back(printable(line.substr(warning.size())));
    } else if (!line.empty()) {
      failure = printable(line.substr(line.starts_with(ours) ? ours.size() : 0));
    }
  }
  if (WIFEXITED(status) && WEXITSTATUS(status) == 2) throw UsageError(failure);
  if (status != 0) throw Error(failure);
}

}  // namespace driftline
