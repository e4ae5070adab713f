#include "archive/cases.hpp"

#include <algorithm>
#include <bit>
#include <random>

#include "detector/detector_file.hpp"
#include "stages/order/order.hpp"

namespace driftline {
namespace {

Frame frameOf(const ArchiveCase& input) {
  Frame frame{.detector = input.detector, .readout = Readout::continuous, .bz = input.bz, .timeBins = 1000};
  for (const TestCluster& cluster : input.clusters) {
    frame.clusters.append(static_cast<u8>(cluster.sector), static_cast<u8>(cluster.row), cluster.onDevice());
  }
  return frame;
}

/// Numbers up to a limit: a third are an extreme, and the others have any number of digits.
class Extremes {
 public:
  explicit Extremes(const std::function<u32()>& random) : random_(random) {}

  u32 below(u64 end) { return static_cast<u32>(random_() % end); }
  u32 upTo(u32 highest) {
    const u32 choice = below(6);
    if (choice < 2) return choice * highest;
    const u32 shift = below(std::max(1U, static_cast<u32>(std::bit_width(highest))));
    return below(u64{highest} + 1) >> shift;
  }

 private:
  const std::function<u32()>& random_;
};

Detector arbitraryDetector(Extremes& pick) {
  Detector detector{.toml = "# not needed for decoding\n"};
  detector.modules.resize(1 + pick.upTo(5));
  for (Module& module : detector.modules) {
    module.rows.resize(1 + pick.upTo(maxRowsPerModule - 1));
    double position = 0;
    for (PadRow& row : module.rows) {
      position += 0.01 * (1 + pick.upTo(1000));
      row = {position, 1, 0.01 * (1 + pick.upTo(5000)), pick.upTo(2000) - 1000.0, 1 + pick.upTo(maxPadsPerRow - 1)};
    }
  }
  return detector;
}

TestCluster arbitraryCluster(Extremes& pick) {
  TestCluster cluster{0,
                      0,
                      pick.upTo(noIndex),
                      pick.upTo(0xFFFF),
                      pick.upTo(0xFF),
                      pick.upTo(0xFF),
                      pick.upTo(0xFFFF),
                      pick.upTo(0xFFFF),
                      pick.upTo(0xFF)};
  if (pick.below(4) == 0) {
    cluster.flags = cluster.flags % 16 | flagSingle;
    cluster.pad -= cluster.pad % unitsPerPad;
    cluster.time -= cluster.time % unitsPerTimeBin;
  }
  return cluster;
}

}  // namespace

TestTrack& ArchiveCase::addTrack(u32 sector, u32 firstRow, u32 rows,
                                 const std::function<void(u32, TestCluster&)>& place) {
  TestTrack& track = tracks.emplace_back();
  for (u32 i = 0; i < rows; ++i) {
    TestCluster cluster;
    place(i, cluster);
    cluster.sector = sector;
    cluster.row = firstRow + i;
    cluster.pad = std::min(cluster.pad, detector.modules[sector].rows[cluster.row].pads * unitsPerPad - 1);
    track.hits.push_back(static_cast<u32>(clusters.size()));
    clusters.push_back(cluster);
  }
  return track;
}

ArchiveCase aliceCase() { return {.detector = loadDetector("alice")}; }

ArchiveCase arbitraryCase(const std::function<u32()>& random, u32 clusters) {
  Extremes pick(random);
  ArchiveCase made{.detector = arbitraryDetector(pick)};
  while (made.clusters.size() < clusters) {
    const u32 sector = pick.below(made.detector.modules.size());
    const auto rows = static_cast<u32>(made.detector.modules[sector].rows.size());
    const u32 first = pick.below(rows);
    const TestCluster start = arbitraryCluster(pick);
    const u32 padStep = pick.upTo(2000) - pick.upTo(2000);
    const u32 timeStep = pick.upTo(100'000) - pick.upTo(100'000);
    const u32 wildness = 1 + pick.upTo(20);
    TestTrack& track = made.addTrack(sector, first, 1 + pick.upTo(rows - first - 1), [&](u32 i, TestCluster& cluster) {
      cluster = arbitraryCluster(pick);
      if (pick.below(wildness) == 0) return;
      cluster.pad = (start.pad + i * padStep) % 0x10000;
      cluster.time = start.time + i * timeStep;
    });

    // Lists that skip rows, run backwards, and take in clusters from anywhere, which others may hold too.
    std::erase_if(track.hits, [&](u32 /*hit*/) { return pick.below(wildness + 3) == 0; });
    if (pick.below(8) == 0) std::ranges::reverse(track.hits);
    const u32 stranger = pick.below(made.clusters.size());
    if (std::ranges::count(track.hits, stranger) == 0)
      track.hits.insert(track.hits.begin() + pick.below(track.hits.size() + 1), stranger);
    if (pick.below(3) == 0) made.tracks.pop_back();

    for (u32 copies = pick.upTo(8); copies > 0; --copies) {
      TestCluster twin =
          made.clusters[made.clusters.size() - 1 - pick.upTo(static_cast<u32>(made.clusters.size() - 1))];
      twin.sigmaPad ^= pick.upTo(3);
      twin.qMax ^= pick.upTo(0xFFFF);
      twin.time += pick.upTo(200);
      made.clusters.push_back(twin);
    }
  }
  return made;
}

ArchiveCase arbitraryCase(u32 seed, u32 clusters) {
  std::mt19937 random(seed);
  return arbitraryCase([&] { return static_cast<u32>(random()); }, clusters);
}

ArchiveCase orderlyCase(u32 seed, u32 tracks) {
  std::mt19937 random(seed);
  const auto between = [&](i32 low, i32 high) { return low + static_cast<i32>(random() % (high - low + 1)); };
  const auto shape = [&](TestCluster& cluster) {
    cluster.qTot = between(30, 200);
    cluster.qMax = cluster.qTot / 3 + between(0, 6);
    cluster.sigmaPad = between(14, 26);
    cluster.sigmaTime = between(18, 28);
    cluster.flags = between(0, 9) == 0 ? between(1, 3) : 0;
  };
  ArchiveCase made = aliceCase();
  for (u32 track = 0; track < tracks; ++track) {
    const u32 sector = between(0, 3);
    const i32 offset = between(-500, 500), slope = between(-10, 10), time = between(20'000, 60'000),
              dip = between(-90, 90);
    const bool isSpiral = track % 2 == 1;
    made.addTrack(sector, isSpiral ? between(0, 130) : 0, isSpiral ? 16 : 152, [&](u32 step, TestCluster& cluster) {
      const auto i = static_cast<i32>(step);
      const PadRow& row = made.detector.modules[sector].rows[step];
      const double along = isSpiral ? i : row.position - 85;
      const double y = (offset + slope * along + (isSpiral ? 2 * (i - 8) * (i - 8) : 0)) / 100;
      shape(cluster);
      cluster.pad = static_cast<u32>(64 * (y / row.padWidth + (row.pads - 1) / 2.0)) + between(-15, 15);
      cluster.time = time + static_cast<i32>(dip * along) + between(-15, 15);
    });
    if (isSpiral) made.tracks.pop_back();
    for (u32 extra = 0; extra < 6; ++extra) {
      TestCluster loose = made.clusters[made.clusters.size() - between(1, 16)];
      shape(loose);
      loose.pad = extra < 3 ? loose.pad + between(100, 150) : between(0, 4000);
      loose.time = extra < 3 ? loose.time + between(-60, 60) : between(0, 64'000);
      made.clusters.push_back(loose);
    }
  }
  return made;
}

Archived archive(Queue& queue, const ArchiveCase& input, const CompressSettings& settings) {
  const Frame frame = frameOf(input);
  const OrderedClusters ordered = orderClusters(queue, frame);
  std::vector<u32> placeOf(input.clusters.size());
  u32 place = 0;
  for (const u32 index : queue.download(ordered.inputIndex)) placeOf[index] = place++;

  std::vector<u32> offset{0};
  std::vector<u32> hits;
  std::vector<Track> states;
  for (const TestTrack& track : input.tracks) {
    for (const u32 hit : track.hits) hits.push_back(placeOf[hit]);
    offset.push_back(static_cast<u32>(hits.size()));
    Track& state = states.emplace_back();
    state.inner.qOverPt = track.qOverPt;
    state.leg = track.leg;
  }
  const FittedTracks tracks{{queue.upload(offset), queue.upload(hits)}, queue.upload(states)};

  Archived made;
  const ArchiveSummary summary = writeArchive(queue, frame, ordered, tracks, settings, "a = 1\n", made.file);
  made.stored = summary.clustersStored;
  made.rejectedOnTracks = summary.rejectedOnTracks;
  made.rejectedUnattached = summary.rejectedUnattached;
  made.hits = summary.hits.empty() ? hits : queue.download(summary.hits);
  return made;
}

std::vector<TestCluster> restore(Queue& queue, Bytes file, u64 frame) {
  Frame restored;
  readArchive(queue, file, frame, restored);
  const ClusterColumns& c = restored.clusters;
  std::vector<TestCluster> clusters;
  clusters.reserve(c.size());
  for (std::size_t i = 0; i < c.size(); ++i) {
    clusters.push_back(
        {c.sector[i], c.row[i], c.time[i], c.pad[i], c.sigmaPad[i], c.sigmaTime[i], c.qMax[i], c.qTot[i], c.flags[i]});
  }
  return clusters;
}

TestCluster rounded(TestCluster cluster) {
  const auto keep = [](u32 value, u32 bits, u32 highest) {
    u32 step = 1;
    while (value / step >= 1U << bits) step *= 2;
    return std::min((value + step / 2) / step * step, highest);
  };
  cluster.sigmaPad = keep(cluster.sigmaPad, 3, 255);
  cluster.sigmaTime = keep(cluster.sigmaTime, 3, 255);
  cluster.qTot = keep(cluster.qTot, 4, 0xFFFF);
  cluster.qMax = keep(cluster.qMax, 4, cluster.qMax < 1088 ? 1023 : 0xFFFF);
  return cluster;
}

std::vector<TestCluster> expectedFrom(const ArchiveCase& input, bool truncate) {
  std::vector<TestCluster> clusters = input.clusters;
  if (truncate) std::ranges::transform(clusters, clusters.begin(), rounded);
  std::ranges::sort(clusters);
  return clusters;
}

}  // namespace driftline
