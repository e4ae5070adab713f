#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <utility>

#include "support/error.hpp"
#include "support/files.hpp"

namespace driftline {
namespace {

namespace fs = std::filesystem;

fs::path resolved(const std::string& path) {
  std::error_code error;
  fs::path canonical = fs::weakly_canonical(fs::absolute(path), error);
  return error ? fs::path(path) : canonical;
}

/// Renaming onto these would replace the device, or the file that the shell has opened for us.
bool isStream(const std::string& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || path == "/dev/stdout" || path == "/dev/stderr" || path.starts_with("/dev/fd/");
}

int openStream(const std::string& path) {
  // Opened anew, a redirected stream would have a position of its own, and other output would overwrite ours.
  if (path == "/dev/stdout") return dup(STDOUT_FILENO);
  if (path == "/dev/stderr") return dup(STDERR_FILENO);
  return open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
}

bool areSameFile(const std::string& first, const std::string& second) {
  if (first.empty() || second.empty() || isStream(first)) return false;
  std::error_code ignored;
  return fs::equivalent(first, second, ignored) || resolved(first) == resolved(second);
}

}  // namespace

void refuseOverlap(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    for (const std::string& input : inputs) {
      if (areSameFile(outputs[i], input)) {
        throw UsageError(fmt::format("the output {} would overwrite the input {}", outputs[i], input));
      }
    }
    for (std::size_t other = 0; other < i; ++other) {
      if (areSameFile(outputs[i], outputs[other])) {
        throw UsageError(fmt::format("the outputs {} and {} are the same file", outputs[other], outputs[i]));
      }
    }
  }
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  if (path_.empty()) throw UsageError("an output's name is empty");
  std::error_code ignored;
  if (path_.ends_with('/') || fs::is_directory(path_, ignored)) {
    throw Error(fmt::format("{}: cannot be written: it names a folder", path_));
  }
  if (access(path_.c_str(), W_OK) != 0 && errno != ENOENT) fail();
  if (!isStream(path_)) target_ = resolved(path_);
  // Only a trial: a job that is killed before it writes should leave nothing.
  draftPath();
  discardDraft();
}

OutputFile::~OutputFile() { discardDraft(); }

const std::string& OutputFile::draftPath() {
  if (descriptor_ >= 0) return draft_;
  const fs::path beside = target_.empty() ? fs::temp_directory_path() / "driftline" : fs::path(target_);
  constexpr std::size_t longestStem = 200;  // leaves room for the suffix within a file name's 255 bytes
  const std::string stem = beside.filename().string().substr(0, longestStem);
  for (u32 attempt = 0; descriptor_ < 0; ++attempt) {
    draft_ = beside.parent_path() / fmt::format(".{}.{}-{}.partial", stem, getpid(), attempt);
    descriptor_ = open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0 && errno != EEXIST) fail();
  }
  return draft_;
}

void OutputFile::write(std::span<const u8> bytes) {
  draftPath();
  writeAll(descriptor_, bytes);
}

void OutputFile::write(std::string_view text) { write({reinterpret_cast<const u8*>(text.data()), text.size()}); }

void OutputFile::commit() {
  draftPath();
  if (target_.empty()) {
    const std::vector<u8> bytes = readBytes(draft_);
    discardDraft();
    descriptor_ = openStream(path_);
    if (descriptor_ < 0) fail();
    writeAll(descriptor_, bytes);
  } else {
    if (fsync(descriptor_) != 0 || std::rename(draft_.c_str(), target_.c_str()) != 0) fail();
    draft_.clear();
  }
  discardDraft();
}

void OutputFile::fail() const {
  const std::string cause = errno == ENOENT ? "its folder does not exist" : std::generic_category().message(errno);
  throw Error(fmt::format("{}: cannot be written: {}", path_, cause));
}

void OutputFile::writeAll(int descriptor, std::span<const u8> bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes = bytes.subspan(static_cast<std::size_t>(written));
  }
}

void OutputFile::discardDraft() noexcept {
  if (descriptor_ < 0) return;
  close(std::exchange(descriptor_, -1));
  if (!draft_.empty()) unlink(draft_.c_str());
  draft_.clear();
}

}  // namespace driftline
