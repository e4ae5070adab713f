#include "support/output_paths.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "support/error.hpp"

namespace driftline {

bool isStreamPath(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_other(path, ignored) || path == "/dev/stdout" || path == "/dev/stderr" ||
         path.starts_with("/dev/fd/");
}

int openForAppending(const std::string& path) {
  // Opened anew, a redirected stream would have a position of its own, and other output would overwrite ours.
  if (path == "/dev/stdout") return dup(STDOUT_FILENO);
  if (path == "/dev/stderr") return dup(STDERR_FILENO);
  return open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
}

std::string withLinksFollowed(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::path place = fs::absolute(path, error);
  constexpr int mostLinks = 40;
  for (int link = 0; link < mostLinks && fs::is_symlink(place, error); ++link) {
    place = place.parent_path() / fs::read_symlink(place, error);
  }
  const fs::path canonical = fs::weakly_canonical(place, error);
  return error ? path : canonical.string();
}

void failToWrite(const std::string& path) {
  const std::string cause = errno == ENOENT ? "its folder does not exist" : std::generic_category().message(errno);
  throw Error(fmt::format("{}: cannot be written: {}", path, cause));
}

}  // namespace driftline
