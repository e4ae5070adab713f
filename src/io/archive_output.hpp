#pragma once

#include <string>
#include <vector>

#include "archive/bytes.hpp"
#include "support/files.hpp"

namespace driftline {

/// An archive that is written frame by frame.
class ArchiveOutput {
 public:
  explicit ArchiveOutput(const std::string& path);

  const std::string& path() const { return file_.path(); }
  u64 frames() const { return sizes_.size(); }

  /// `frame` is all the bytes of a frame in another archive.
  void add(Bytes frame);

  /// Returns the file's size.
  u64 commit();

 private:
  OutputFile file_;
  std::vector<u64> sizes_;
};

}  // namespace driftline
