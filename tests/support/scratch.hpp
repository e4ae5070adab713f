// Files for tests.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace driftline {

/// A new folder that is removed with all it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ScratchFolder(ScratchFolder&&) = delete;
  ScratchFolder& operator=(ScratchFolder&&) = delete;

  const std::string& path() const { return path_; }
  std::string file(std::string_view name) const { return path_ + "/" + std::string(name); }

  /// Returns the file's path.
  std::string write(std::string_view name, std::string_view content) const;
  std::string read(std::string_view name) const;

  /// Sorted, hidden ones included.
  std::vector<std::string> names() const;

 private:
  std::string path_;
};

/// A file among the data that may not be part of the repository: under $DRIFTLINE_SHARED, or else in the folder
/// `shared` beside the checkout. A test skips itself if there is none.
std::optional<std::string> sharedFile(std::string_view relativePath);

}  // namespace driftline
