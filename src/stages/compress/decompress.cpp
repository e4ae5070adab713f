#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <future>

#include "compute/transfers.hpp"
#include "entropy/context_tables.hpp"
#include "stages/compress/compress.hpp"
#include "stages/compress/content.hpp"
#include "stages/compress/filter_gains.hpp"
#include "stages/compress/stored_geometry.hpp"
#include "stages/compress/stream_kernels.hpp"
#include "stages/compress/stream_sizes.hpp"
#include "support/threads.hpp"

namespace driftline {
namespace {

/// The small parts, checked and expanded before anything is allocated for clusters.
struct Layout {
  std::vector<CodecRow> rows;
  std::vector<u32> offsets;
  std::span<const u16> words;

  explicit Layout(const CodedFrame& coded) : rows(expandGeometry(coded.geometry)) {
    const CodingHeader& header = coded.header;
    if (header.clusters > maxClusters) {
      throw Error(fmt::format("it claims {} clusters, and the limit is {}", header.clusters, maxClusters));
    }
    if (header.streamLength < minStreamLength || header.streamLength > maxStreamLength) {
      throw Error(fmt::format("it claims streams of {} clusters", header.streamLength));
    }
    offsets =
        expandStreamOffsets(coded.streamSizes, groupsOf(header.clusters, header.streamLength), coded.streams.size());
    if (reinterpret_cast<std::uintptr_t>(coded.streams.data()) % 2 != 0)
      throw Error("it lies at an odd address in memory");
    words = {reinterpret_cast<const u16*>(coded.streams.data()), offsets.back()};
  }

  u32 streams() const { return static_cast<u32>(offsets.size() - 1); }
};

Buffer<Cluster> decodeStreams(Queue& queue, const CodedFrame& coded, const Layout& layout) {
  // A GPU's host can read the tables while the streams are on their way.
  auto leaves = std::async(queue.isHost() ? std::launch::deferred : std::launch::async,
                           [&] { return parseTables(coded.tables, fieldCount); });
  const auto rows = queue.share(layout.rows);
  const auto gains = queue.share(filterGains());
  const auto offsets = queue.share(layout.offsets);
  const auto words = queue.share(layout.words);
  const DeviceTables tables(queue, leaves.get());
  const auto firstBad = queue.allocateFilled<u32>(1, 0xFF);
  auto clusters = queue.allocate<Cluster>(coded.header.clusters);
  queue.run(layout.streams(), DecodeStreams{{rows, gains, coded.header.truncated},
                                            tables.view(),
                                            words,
                                            offsets,
                                            coded.header.streamLength,
                                            clusters,
                                            firstBad});
  if (const u32 bad = queue.read(firstBad, 0); bad != noIndex) {
    throw Error(fmt::format("stream {} does not decode to valid clusters", bad));
  }
  const ContentSummary content = summariseContent(queue, {clusters, {}, false});
  if (content.checksum != coded.header.contentChecksum) {
    throw Error(fmt::format("its clusters should have the checksum {:016x}, but have {:016x}",
                            coded.header.contentChecksum, content.checksum));
  }
  return clusters;
}

struct Restored {
  Buffer<Cluster> clusters;
  Buffer<u32> indices;  ///< in canonical order

  Restored(Queue& queue, const CodedFrame& coded, const Layout& layout)
      : clusters(decodeStreams(queue, coded, layout)),
        indices(canonicalOrder(queue, clusters, static_cast<u32>(layout.rows.size()), coded.header.latestTime)) {}
};

void spellOutRows(const std::vector<CodecRow>& rows, const std::vector<u32>& rowStart, u32 threads,
                  ClusterColumns& columns) {
  std::vector<u8> inModule(rows.size());
  for (std::size_t row = 1; row < rows.size(); ++row)
    inModule[row] = rows[row - 1].rowsAfter == 0 ? 0 : inModule[row - 1] + 1;
  columns.sector.resize(rowStart.back());
  columns.row.resize(rowStart.back());
  constexpr u32 clustersPerTask = 1U << 19U;
  const std::size_t tasks = std::min<std::size_t>(rows.size(), rowStart.back() / clustersPerTask + 1);
  forEachTask(threads, static_cast<u32>(tasks), [&](u32 task) {
    for (std::size_t row = rows.size() * task / tasks; row < rows.size() * (task + 1) / tasks; ++row) {
      const u32 count = rowStart[row + 1] - rowStart[row];
      std::fill_n(columns.sector.begin() + rowStart[row], count, rows[row].module);
      std::fill_n(columns.row.begin() + rowStart[row], count, inModule[row]);
    }
  });
}

/// Charges plain bits to the field whose symbol they follow.
class MeteredReader {
 public:
  static constexpr bool reads = true;
  std::array<double, fieldCount> spent{};

  MeteredReader(CodeTables tables, StreamReader<f32> reader) : tables_(tables), reader_(reader) {}

  u32 symbol(u32 field, u32 context, u32 /*symbol*/) {
    const u32 symbol = reader_.symbol(field, context, 0);
    field_ = field;
    const Share<u32> share = tables_.shareOf(tables_.tableFor(field << contextBits | context), symbol);
    spent[field] += probabilityBits - std::log2(share.end - share.start);
    return symbol;
  }

  u32 bits(u32 /*value*/, u32 count) {
    spent[field_] += count;
    return reader_.bits(0, count);
  }

 private:
  CodeTables tables_;
  StreamReader<f32> reader_;
  u32 field_ = 0;
};

template <class Values>
auto onHost(const Values& values) {
  return Span(values.data(), static_cast<u32>(values.size()));
}

}  // namespace

void decompressClusters(Queue& queue, const CodedFrame& coded, ClusterColumns& columns) {
  const Layout layout(coded);
  const Restored restored(queue, coded, layout);
  const auto starts = queue.allocate<u32>(layout.rows.size() + 1);
  queue.run(starts.size(), FindRestoredRows{restored.clusters, restored.indices, starts});
  const std::vector<u32> rowStart = queue.download(starts);

  const u32 count = coded.header.clusters;
  const auto bytes = [&] { return queue.allocate<u8>(count); };
  const auto shorts = [&] { return queue.allocate<u16>(count); };
  const Buffer<u8> sigmaPad = bytes(), sigmaTime = bytes(), flags = bytes();
  const Buffer<u16> pad = shorts(), qMax = shorts(), qTot = shorts();
  const auto time = queue.allocate<u32>(count);
  queue.run(count,
            SplitIntoColumns{restored.clusters, restored.indices, pad, time, sigmaPad, sigmaTime, qMax, qTot, flags});
  spellOutRows(layout.rows, rowStart, queue.info().threads, columns);
  Downloads downloads(queue);
  downloads.add(pad, columns.pad);
  downloads.add(time, columns.time);
  downloads.add(sigmaPad, columns.sigmaPad);
  downloads.add(sigmaTime, columns.sigmaTime);
  downloads.add(qMax, columns.qMax);
  downloads.add(qTot, columns.qTot);
  downloads.add(flags, columns.flags);
  downloads.fetch();
}

void requireSameClusters(Queue& queue, const CodedFrame& coded, const OrderedClusters& ordered,
                         const CompressedClusters& compressed) {
  const Restored restored(queue, coded, Layout(coded));
  const StoredClusters stored{ordered.clusters, compressed.links, compressed.header.truncated};
  const auto differences = queue.allocateFilled<u32>(1, 0);
  queue.run(ordered.clusters.size(),
            CompareRestored{stored, restoredPlaces(queue, stored), restored.clusters, restored.indices, differences});
  if (const u32 count = queue.read(differences, 0); count != 0 || coded.header.clusters != compressed.header.clusters) {
    throw Error(fmt::format("the archive does not restore {} of its {} clusters", count, compressed.header.clusters));
  }
}

BitBudget measureBits(const CodedFrame& coded, u32 stride) {
  static_assert(BitBudget::fieldNames.size() == fieldCount && BitBudget::classNames.size() == chainKinds + 1);
  const Layout layout(coded);
  const ContextTables hostTables(parseTables(coded.tables, fieldCount));
  const CodeTables tables = hostTables.view();
  const CodingHeader& header = coded.header;

  BitBudget budget;
  for (u32 stream = 0; stream < layout.streams(); stream += stride) {
    MeteredReader reader(tables, {tables, onHost(layout.words), layout.offsets[stream], layout.offsets[stream + 1]});
    ClusterModel<f32> model({onHost(layout.rows), onHost(filterGains()), header.truncated});
    for (u32 left = std::min(header.streamLength, header.clusters - stream * header.streamLength); left > 0; --left) {
      reader.spent = {};
      model.code(reader, 0, {});
      const u32 group = model.state().lastGroup;
      BitBudget::Class& ofKind = budget.classes[group == satelliteGroup ? chainKinds : model.state().kind];
      ofKind.clusters += 1;
      ofKind.chains += group < firstFollowerGroup ? 1 : 0;
      for (u32 field = 0; field < fieldCount; ++field) ofKind.bits[field] += reader.spent[field];
    }
  }
  return budget;
}

}  // namespace driftline
