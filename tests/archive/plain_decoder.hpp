#pragma once

#include "archive/cases.hpp"

namespace driftline {

/// Every frame's clusters. It follows docs/archive-format.md step by step, with its names, and calls nothing of the
/// product: so it shows that the page is right and complete. Throws std::exception at anything wrong.
std::vector<std::vector<TestCluster>> decodePlainly(Bytes file);

}  // namespace driftline
