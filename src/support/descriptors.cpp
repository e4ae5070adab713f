#include "support/descriptors.hpp"

#include <unistd.h>

#include <cerrno>

namespace driftline {

bool writeAll(int descriptor, std::span<const std::byte> bytes, std::optional<u64> offset) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t written =
        offset ? pwrite(descriptor, &bytes[done], bytes.size() - done, static_cast<off_t>(*offset + done))
               : write(descriptor, &bytes[done], bytes.size() - done);
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) done += static_cast<std::size_t>(written);
  }
  return true;
}

bool readAll(int descriptor, std::span<std::byte> bytes, u64 offset) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = pread(descriptor, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count == 0) errno = EIO;
    if (count <= 0 && errno != EINTR) return false;
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return true;
}

}  // namespace driftline
