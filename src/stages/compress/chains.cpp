#include "stages/compress/chains.hpp"

#include "compute/algorithms.hpp"
#include "event/padded_column.hpp"
#include "stages/compress/coding_order_kernels.hpp"
#include "stages/compress/gap_kernels.hpp"
#include "stages/compress/loose_link_kernels.hpp"
#include "stages/compress/satellite_kernels.hpp"

namespace driftline {
namespace {

template <class Mark>
Buffer<u32> clustersWhere(Queue& queue, Span<const u32> links) {
  const auto marks = queue.allocate<u8>(links.size());
  queue.run(links.size(), Mark{links, marks});
  return compact(queue, marks);
}

void linkCurls(Queue& queue, Span<const Cluster> clusters, Span<const CodecRow> rows, Span<const u32> loose,
               Span<u32> links) {
  const u32 count = loose.size();
  const auto times = allocatePadded<u32>(queue, count);
  const auto places = allocatePadded<u32>(queue, count);
  const LoosePoints points{times, places};
  const auto rowStart = queue.allocate<u32>(rows.size() + 1);
  queue.run(count, GatherLoose{loose, clusters, rows, points});
  queue.run(rowStart.size(), FindLooseRows{points, rowStart});

  const auto forward = queue.allocateFilled<u32>(count, 0xFF);
  const auto backward = queue.allocateFilled<u32>(count, 0xFF);
  const LinkBids bids{forward, backward};
  queue.run(count, BidAcrossRows{points, rowStart, rows, bids});
  queue.run(count, AcceptLinks{bids, points, loose, 4, links});
}

void linkSatellites(Queue& queue, const RowSearch& search, Span<const u32> loose, Span<u32> links) {
  const auto toParent = queue.allocateFilled<i8>(links.size(), 0);
  const auto isParent = queue.allocateFilled<u8>(links.size(), 0);
  queue.run(loose.size(), ChooseParents{loose, search, links, toParent, isParent});
  const auto parents = compact(queue, isParent);
  queue.run(parents.size(), InsertSatellites{parents, toParent, links});
}

}  // namespace

void linkTracks(Queue& queue, const RowSearch& search, HitListsView lists, bool fillGaps, Span<u32> links) {
  const u32 tracks = lists.offset.empty() ? 0 : lists.offset.size() - 1;
  const auto hasGapAfter = queue.allocateFilled<u8>(links.size(), 0);
  queue.run(tracks, ClaimClusters{lists, links});
  queue.run(tracks, LinkTracks{lists, search.clusters, search.rows, links, hasGapAfter});
  if (!fillGaps) return;

  const auto gaps = compact(queue, hasGapAfter);
  const auto fillers = queue.allocate<u32>(gaps.size());
  queue.run(gaps.size(), ChooseFillers{gaps, search, links, fillers});
  queue.run(gaps.size(), ClaimFillers{fillers, links});
  queue.run(gaps.size(), InsertFillers{gaps, fillers, links});
}

void linkLooseClusters(Queue& queue, const RowSearch& search, Span<u32> links) {
  const auto loose = clustersWhere<MarkLoose>(queue, links);
  linkCurls(queue, search.clusters, search.rows, loose, links);
  linkSatellites(queue, search, loose, links);
}

Buffer<u32> codingOrder(Queue& queue, Span<const u32> links) {
  const auto heads = clustersWhere<MarkHeads>(queue, links);
  const auto offsets = queue.allocate<u32>(heads.size());
  queue.run(heads.size(), MeasureChains{heads, links, offsets});
  auto order = queue.allocate<u32>(exclusiveScan(queue, offsets));
  queue.run(heads.size(), ListChains{heads, links, offsets, order});
  return order;
}

}  // namespace driftline
