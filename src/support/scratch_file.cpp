#include "support/scratch_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "support/error.hpp"

namespace driftline {

ScratchFile::ScratchFile(std::string folder) : folder_(std::move(folder)) {
  std::error_code ignored;
  if (folder_.empty()) folder_ = std::filesystem::temp_directory_path(ignored);
  if (folder_.empty()) folder_ = "/tmp";
  std::string name = folder_ + "/.driftline-scratch-XXXXXX";
  descriptor_ = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail();
  unlink(name.c_str());
}

ScratchFile::~ScratchFile() { close(descriptor_); }

void ScratchFile::append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written <= 0) continue;
    size_ += static_cast<u64>(written);
    bytes = bytes.subspan(static_cast<std::size_t>(written));
  }
}

void ScratchFile::read(u64 offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    errno = EIO;  // if the file ends too soon
    const ssize_t count = pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count <= 0 && errno != EINTR) fail();
    if (count <= 0) continue;
    offset += static_cast<u64>(count);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void ScratchFile::fail() const {
  throw Error(
      fmt::format("the memory limit needs a scratch file in {}: {}", folder_, std::generic_category().message(errno)));
}

std::string scratchFolderFor(const std::string& output) {
  const std::filesystem::path folder = std::filesystem::absolute(output).parent_path();
  std::error_code ignored;
  return std::filesystem::is_other(output, ignored) || folder == "/dev" || folder == "/dev/fd" ? "" : folder.string();
}

}  // namespace driftline
