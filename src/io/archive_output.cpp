#include "io/archive_output.hpp"

#include <numeric>

#include "archive/container.hpp"

namespace driftline {

ArchiveOutput::ArchiveOutput(const std::string& path) : file_(path) { file_.write(fileHeader()); }

void ArchiveOutput::add(Bytes frame) {
  file_.write(frame);
  sizes_.push_back(frame.size());
}

u64 ArchiveOutput::commit() {
  const std::vector<u8> ending = fileEnding(sizes_);
  file_.write(ending);
  file_.commit();
  return std::accumulate(sizes_.begin(), sizes_.end(), u64{fileHeaderBytes + ending.size()});
}

}  // namespace driftline
