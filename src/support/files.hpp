// Reading whole files, and writing files that are either whole or absent. Failures throw Error with the file's name.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <memory>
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

class DraftName;

/// An output that is written as a draft and takes its name in one step, so that a failure neither leaves a part of it
/// behind nor harms an older file. Where the file system allows, the draft has no name, so that even SIGKILL leaves
/// nothing. A device or pipe, such as /dev/stdout, receives a copy of the finished file.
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

  /// A path by which this process can open the draft, for libraries that open files themselves. It may be a link that
  /// cannot be resolved. The first call makes the file.
  const std::string& draftPath();

  /// Appends to the draft.
  void write(std::span<const u8> bytes);
  void write(std::string_view text);
  void writeAt(u64 offset, std::span<const u8> bytes);

  /// Some file systems say only now that the disk is full: of several outputs, flush all before committing any.
  void flush();

  /// Changes the name that it will take from NAME.EXT to NAME.MARK.EXT, or NAME.MARK-2.EXT and so on if that exists. A
  /// device or pipe keeps its name.
  void setAside(std::string_view mark);

  /// Flushes the draft and gives it its name.
  void commit();

 private:
  void copyToStream() const;
  void takeName();
  void discardDraft() noexcept;

  std::string path_;
  std::string target_;  ///< the path with its links followed; empty for a device or pipe
  std::string draft_;
  std::unique_ptr<DraftName> name_;  ///< null while the draft has none
  int descriptor_ = -1;
};

/// A log, device or pipe that others may read while it grows. What it held before stays.
class AppendedFile {
 public:
  explicit AppendedFile(std::string path);
  ~AppendedFile();
  AppendedFile(const AppendedFile&) = delete;
  AppendedFile& operator=(const AppendedFile&) = delete;

  void append(std::string_view text);

 private:
  std::string path_;
  int descriptor_;
};

}  // namespace driftline
