#include <fmt/core.h>
#include <sys/stat.h>

#include <map>
#include <tuple>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/output_paths.hpp"

namespace driftline {
namespace {

/// Device and inode for a file that exists, and otherwise the place where it would be made.
using FileIdentity = std::tuple<dev_t, ino_t, std::string>;

FileIdentity identityOf(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0) return {status.st_dev, status.st_ino, ""};
  return {0, 0, withLinksFollowed(path)};
}

}  // namespace

void refuseOverlap(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs) {
  std::map<FileIdentity, const std::string*> read, written;
  for (const std::string& input : inputs) {
    if (!input.empty()) read.emplace(identityOf(input), &input);
  }
  for (const std::string& output : outputs) {
    if (output.empty() || isStreamPath(output)) continue;
    const FileIdentity identity = identityOf(output);
    if (const auto input = read.find(identity); input != read.end()) {
      throw UsageError(fmt::format("the output {} would overwrite the input {}", output, *input->second));
    }
    if (const auto [other, isNew] = written.emplace(identity, &output); !isNew) {
      throw UsageError(fmt::format("the outputs {} and {} are the same file", *other->second, output));
    }
  }
}

}  // namespace driftline
