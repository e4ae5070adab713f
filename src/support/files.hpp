// Reading whole files, and writing files that are either whole or absent. Failures throw Error with the file's name.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "portable/types.hpp"

namespace driftline {

/// The first `count` bytes of a regular file, or all of them if it has fewer.
std::vector<u8> readFirstBytes(const std::string& path, std::size_t count);

/// All of a regular file.
std::vector<u8> readBytes(const std::string& path);

/// A text file as UTF-8, without a byte order mark and with "\n" ending its lines. It may be gzipped, or UTF-16 with a
/// byte order mark. More than `maxBytes`, once unpacked, is an error.
std::string readText(const std::string& path, std::size_t maxBytes);

/// Throws UsageError if an output is the same file as an input or as another output. Empty names are skipped.
void refuseOverlap(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs);

/// An output that is written under another name and takes its own in one step, so that a failure neither leaves a part
/// of it behind nor harms an older file. A device or pipe, such as /dev/stdout, receives a copy of the finished file.
class OutputFile {
 public:
  /// Checks that the file can be made; construct it before the work.
  explicit OutputFile(std::string path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  OutputFile(OutputFile&&) = delete;
  OutputFile& operator=(OutputFile&&) = delete;

  const std::string& path() const { return path_; }

  /// The name under which it is written, for libraries that open files themselves. The first call makes the file.
  const std::string& draftPath();

  /// Appends to the draft.
  void write(std::span<const u8> bytes);
  void write(std::string_view text);

  /// Flushes the draft to the disk and gives it its name.
  void commit();

 private:
  [[noreturn]] void fail() const;
  void writeAll(int descriptor, std::span<const u8> bytes) const;
  void discardDraft() noexcept;

  std::string path_;
  std::string target_;  ///< the path with its links followed; empty for a device or pipe
  std::string draft_;
  int descriptor_ = -1;
};

}  // namespace driftline
