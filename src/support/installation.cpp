#include "support/installation.hpp"

#include <dlfcn.h>
#include <link.h>

namespace driftline {
namespace {

std::filesystem::path findOwnFile() {
  Dl_info symbol{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&pluginFolder), &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  // The loader has no name for the program itself.
  const bool isShared = object != nullptr && *object->l_name != '\0';
  std::error_code ignored;
  return std::filesystem::canonical(isShared ? object->l_name : "/proc/self/exe", ignored);
}

/// Found on loading, since the name may be relative to a working folder that changes later.
const std::filesystem::path ownFile = findOwnFile();

}  // namespace

std::filesystem::path pluginFolder() {
  // The Python module lies in that folder, the library in PREFIX/lib and the program in PREFIX/bin.
  std::filesystem::path folder = ownFile.parent_path();
  if (folder.empty() || folder.string().ends_with("/" DRIFTLINE_PLUGIN_DIR)) return folder;
  return folder.parent_path() / DRIFTLINE_PLUGIN_DIR;
}

}  // namespace driftline
