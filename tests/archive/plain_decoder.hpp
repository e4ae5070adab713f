#pragma once

#include "archive/cases.hpp"

namespace driftline {

struct PlainFrame {
  std::vector<TestCluster> clusters;
  std::vector<u32> eventOfCluster;  ///< indices; 0 without events
  std::optional<i64> timestamp;
  std::vector<u64> events;
  std::vector<i64> timestamps;
  bool continuous = false;
  u64 untracked = 0;
  std::vector<u8> floodedSectors;  ///< of each stretch in turn
  std::string history;
};

/// Every frame of clusters. It follows docs/archive-format.md step by step, with its names, and calls nothing of the
/// product: so it shows that the page is right and complete. Throws std::exception at anything wrong.
std::vector<PlainFrame> decodePlainly(Bytes file);

}  // namespace driftline
