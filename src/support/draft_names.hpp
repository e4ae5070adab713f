// Drafts that have a name in a folder, and so would outlive the process.
#pragma once

#include <atomic>
#include <string>

namespace driftline {

/// From now on, SIGINT, SIGTERM, SIGHUP and the like first delete the files of all DraftNames and then end the process
/// as they would have. A signal that is ignored stays so. For the program alone: a library leaves signals to its host.
void removeDraftsOnSignals();

/// A file that is deleted with this object, unless `keep` is called.
class DraftName {
 public:
  explicit DraftName(std::string path);
  ~DraftName();
  DraftName(const DraftName&) = delete;
  DraftName& operator=(const DraftName&) = delete;

  const std::string& path() const { return path_; }
  void keep() { isKept_ = true; }

 private:
  std::string path_;
  std::atomic<const char*>* entry_ = nullptr;
  bool isKept_ = false;
};

}  // namespace driftline
