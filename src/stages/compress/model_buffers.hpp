// What the stream kernels look up, on the device. The host vectors must outlive the buffers.
#pragma once

#include "compute/queue.hpp"
#include "entropy/context_tables.hpp"
#include "stages/compress/cluster_model.hpp"

namespace driftline {

inline const std::vector<FilterGains>& filterGains() {
  static const std::vector<FilterGains> gains = [] {
    std::vector<FilterGains> all;
    for (u32 place = 0; place < gainCount; ++place) all.push_back(gainsAt(place));
    return all;
  }();
  return gains;
}

class TableBuffers {
 public:
  TableBuffers(Queue& queue, std::span<const u8> stored)
      : tables_(expandTables(stored, fieldCount)),
        tableOfContext_(queue.share(tables_.tableOfContext)),
        starts_(queue.share(tables_.starts)) {}

  CodeTables view() const { return {tableOfContext_, starts_}; }

 private:
  ContextTables tables_;
  Buffer<const u16> tableOfContext_;
  Buffer<const Thresholds> starts_;
};

}  // namespace driftline
