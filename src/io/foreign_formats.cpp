#include "io/foreign_formats.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "io/column_input.hpp"
#include "io/datasets/hdf5_reader.hpp"
#include "io/output_names.hpp"
#include "support/draft_names.hpp"
#include "support/error.hpp"
#include "support/python_process.hpp"

namespace driftline {
namespace {

std::string newTemporaryFile() {
  std::string path = std::filesystem::temp_directory_path() / "driftline-XXXXXX";
  const int descriptor = mkstemp(path.data());
  if (descriptor < 0) throw Error(path + ": cannot be made; TMPDIR chooses another folder");
  close(descriptor);
  return path;
}

/// A draft without a name is reached through its owner's descriptors.
std::string pathForChild(const std::string& draft) {
  const std::string self = "/proc/self";
  if (!draft.starts_with(self + "/")) return draft;
  return std::filesystem::canonical(self).string() + draft.substr(self.size());
}

}  // namespace

bool isForeignInput(const std::string& path) {
  using namespace std::string_view_literals;
  const std::vector<u8> bytes = readFirstBytes(path, 8);
  const std::string start(bytes.begin(), bytes.end());
  constexpr std::array signatures{"PAR1"sv, "root\0"sv, "PK\3\4"sv, "\223NUMPY"sv};
  if (std::ranges::any_of(signatures, [&](std::string_view signature) { return start.starts_with(signature); }))
    return true;
  if (!isHdf5(path)) return false;
  const Hdf5Reader file(path);
  return !claimsAFormat(file) && !columnTableHead(file);
}

Input readForeignInput(const std::string& path, const FrameOverrides& overrides) {
  const DraftName converted(newTemporaryFile());
  const char* from = !overrides.from ? "" : overrides.from == StartFrom::digits ? "digits" : "clusters";
  std::vector<std::string> warnings;
  runPython({"_import", path, converted.path(), from}, warnings);
  Hdf5Reader file(converted.path());
  file.standFor(path);
  Input input = readFrameOrColumns(file, overrides);
  input.warnings.insert(input.warnings.begin(), warnings.begin(), warnings.end());
  return input;
}

std::vector<std::string> convertDraft(OutputFile& output, const std::vector<std::string>& inputs) {
  if (!isForeignOutput(output.path())) return {};
  std::vector<std::string> arguments{"_export", pathForChild(output.draftPath()), output.path()};
  arguments.insert(arguments.end(), inputs.begin(), inputs.end());
  std::vector<std::string> warnings;
  runPython(arguments, warnings);
  return warnings;
}

}  // namespace driftline
