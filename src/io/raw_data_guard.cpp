#include "io/raw_data_guard.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "archive/container.hpp"
#include "io/archive_file.hpp"
#include "io/datasets/hdf5_reader.hpp"
#include "io/frame_file.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/output_paths.hpp"

namespace driftline {
namespace {

using FileTest = bool (*)(const std::string&);

bool isRawFrame(const std::string& path) {
  const Hdf5Reader file(path);
  return file.hasAttribute("format") && file.textAttribute("format") == frameFormat;
}

bool isDigitArchive(const std::string& path) { return holdsDigits(ArchiveFile(path).bytes()); }

bool isAnyArchive(const std::string& path) { return looksLikeArchive(readFirstBytes(path, 8)); }

bool isKnownToBe(FileTest test, const std::string& path) {
  std::error_code ignored;
  try {
    return !isStreamPath(path) && std::filesystem::is_regular_file(path, ignored) && test(path);
  } catch (const Error&) {
    return false;
  }
}

[[noreturn]] void refuseToDestroy(const std::string& path, std::string_view content, std::string_view output) {
  throw UsageError(
      fmt::format("{}: is {}, which {} would destroy; if that is meant, delete the file first", path, content, output));
}

}  // namespace

void refuseTracksOverFrame(const std::string& path) {
  if (isKnownToBe(isRawFrame, path)) refuseToDestroy(path, "a frame", "writing tracks");
}

void refuseClustersOverDigits(const std::string& path, const std::vector<std::string>& sources) {
  const auto hasDigits = [](const std::string& file) { return isKnownToBe(isDigitArchive, file); };
  if (hasDigits(path) && std::ranges::none_of(sources, hasDigits)) {
    refuseToDestroy(path, "an archive of digits", "writing one of clusters");
  }
}

void refuseJsonOverData(const std::string& path) {
  if (isKnownToBe(isAnyArchive, path)) refuseToDestroy(path, "an archive", "writing JSON");
  if (isKnownToBe(isHdf5, path)) refuseToDestroy(path, "an HDF5 file", "writing JSON");
}

}  // namespace driftline
