// Frames and tracks for tests of the archive, made without the tracker so that they can be as odd as need be.
#pragma once

#include <functional>
#include <vector>

#include "archive/archive.hpp"
#include "archive/sealed_file.hpp"

namespace driftline {

struct TestCluster {
  u32 sector = 0, row = 0, time = 0, pad = 0;
  u32 sigmaPad = 20, sigmaTime = 22, qMax = 30, qTot = 100, flags = 0;

  auto operator<=>(const TestCluster&) const = default;  // canonical order

  Cluster onDevice(u32 rowsPerModule = 0) const {
    return {time,
            static_cast<u16>(pad),
            static_cast<u16>(rowsPerModule * sector + row),
            static_cast<u16>(qMax),
            static_cast<u16>(qTot),
            static_cast<u8>(sigmaPad),
            static_cast<u8>(sigmaTime),
            static_cast<u8>(flags),
            0};
  }
};

struct TestTrack {
  std::vector<u32> hits;  ///< indices into the case's clusters
  f32 qOverPt = 1;
  u32 leg = 0;  ///< further legs follow the case's first track
};

struct ArchiveCase {
  Detector detector;
  double bz = 0.5;
  std::vector<TestCluster> clusters;
  std::vector<TestTrack> tracks;

  /// One cluster in each of so many rows, which `place(i, cluster)` fills in. Pads are then kept within their row.
  TestTrack& addTrack(u32 sector, u32 firstRow, u32 rows, const std::function<void(u32, TestCluster&)>& place);
};

/// Without clusters.
ArchiveCase aliceCase();

/// Any detector, clusters and lists within the limits, with a liking for extremes and duplicates.
ArchiveCase arbitraryCase(const std::function<u32()>& random, u32 clusters);
ArchiveCase arbitraryCase(u32 seed, u32 clusters);

/// Smooth tracks with fragments beside them, half turns of spirals on no track, and noise.
ArchiveCase orderlyCase(u32 seed, u32 tracks);

struct Archived {
  std::vector<u8> file;
  u32 stored = 0, rejectedOnTracks = 0, rejectedUnattached = 0;
  std::vector<u32> hits;  ///< of all tracks, as indices into the restored clusters
};

Archived archive(Queue& queue, const ArchiveCase& input, const CompressSettings& settings = {});

std::vector<TestCluster> restore(Queue& queue, Bytes file, u64 frame = 0);

/// What truncated precision should make of it, worked out apart from the codec.
TestCluster rounded(TestCluster cluster);

/// What an archive without rejection should restore.
std::vector<TestCluster> expectedFrom(const ArchiveCase& input, bool truncate = false);

}  // namespace driftline
