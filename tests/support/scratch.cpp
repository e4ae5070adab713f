#include "support/scratch.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "support/error.hpp"
#include "support/files.hpp"

namespace driftline {

ScratchFolder::ScratchFolder() : path_(std::filesystem::temp_directory_path() / "driftline-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw Error("cannot make " + path_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string ScratchFolder::write(std::string_view name, std::string_view content) const {
  if (!(std::ofstream(file(name), std::ios::binary) << content << std::flush))
    throw Error("cannot write " + file(name));
  return file(name);
}

std::string ScratchFolder::read(std::string_view name) const {
  const std::vector<u8> bytes = readBytes(file(name));
  return {bytes.begin(), bytes.end()};
}

std::vector<std::string> ScratchFolder::names() const {
  std::vector<std::string> found;
  for (const auto& entry : std::filesystem::directory_iterator(path_)) found.push_back(entry.path().filename());
  std::ranges::sort(found);
  return found;
}

std::optional<std::string> sharedFile(std::string_view relativePath) {
  const char* chosen = secure_getenv("DRIFTLINE_SHARED");
  const std::filesystem::path folder = chosen != nullptr ? chosen : DRIFTLINE_SOURCE_DIR "/../shared";
  if (!std::filesystem::exists(folder / relativePath)) return std::nullopt;
  return folder / relativePath;
}

}  // namespace driftline
