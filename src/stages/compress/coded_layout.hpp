#pragma once

#include <fmt/core.h>
#include <vector>

#include "event/frame.hpp"
#include "stages/compress/coded_frame.hpp"
#include "stages/compress/compress_settings.hpp"
#include "stages/compress/stored_geometry.hpp"
#include "stages/compress/stream_set.hpp"
#include "support/error.hpp"

namespace driftline {

/// The small parts of a frame's coded clusters, checked and expanded before anything is allocated for clusters.
struct CodedLayout {
  std::vector<CodecRow> rows;
  StreamSet streams;

  explicit CodedLayout(const CodedFrame& coded) : rows(expandGeometry(coded.geometry)) {
    const CodingHeader& header = coded.header;
    if (header.clusters > maxClusters) {
      throw Error(fmt::format("it claims {} clusters, and the limit is {}", header.clusters, maxClusters));
    }
    if (header.streamLength < minStreamLength || header.streamLength > maxStreamLength) {
      throw Error(fmt::format("it claims streams of {} clusters", header.streamLength));
    }
    streams = openStreams(coded.streamSizes, groupsOf(header.clusters, header.streamLength), coded.streams);
  }
};

}  // namespace driftline
