#include "stages/compress/chains.hpp"

#include "compute/algorithms.hpp"
#include "portable/groups.hpp"
#include "stages/compress/loose_link_kernels.hpp"

namespace driftline {
namespace {

template <class Mark>
Buffer<u32> clustersWhere(Queue& queue, Span<const u32> links) {
  const auto marks = queue.allocate<u8>(links.size());
  queue.run(links.size(), Mark{links, marks});
  return compact(queue, marks);
}

void findChains(Queue& queue, Span<const Cluster> clusters, Span<const CodecRow> rows, u32 kind, u32 shortest,
                Span<u32> links) {
  const auto loose = clustersWhere<MarkLoose>(queue, links);
  const u32 count = loose.size();
  const auto points = queue.allocate<LoosePoint>(count);
  const auto rowStart = queue.allocate<u32>(rows.size() + 1);
  queue.run(count, GatherLoose{loose, clusters, rows, points});
  queue.run(rowStart.size(), FindLooseRows{points, rowStart});

  const auto forward = queue.allocateFilled<u32>(count, 0xFF);
  const auto backward = queue.allocateFilled<u32>(count, 0xFF);
  const LinkBids bids{forward, backward};
  if (kind == columnChain) {
    queue.run(count, BidAlongDrift{points, rowStart, bids});
  } else {
    queue.run(groupsOf(count, BidAcrossRows::run), BidAcrossRows{points, rowStart, rows, bids});
  }
  queue.run(count, AcceptLinks{bids, loose, kind, shortest, links});
}

}  // namespace

Buffer<u32> linkTracks(Queue& queue, Span<const Cluster> clusters, Span<const CodecRow> rows, ListView lists) {
  auto links = queue.allocate<u32>(clusters.size());
  queue.run(clusters.size(), ClearLinks{links});
  const u32 tracks = lists.offset.empty() ? 0 : lists.offset.size() - 1;
  queue.run(tracks, ClaimClusters{lists, links});
  queue.run(tracks, LinkTracks{lists, clusters, rows, links});
  return links;
}

void linkLooseClusters(Queue& queue, Span<const Cluster> clusters, Span<const CodecRow> rows, Span<u32> links) {
  if (0) findChains(queue, clusters, rows, curlChain, 0, links);
  if (4) findChains(queue, clusters, rows, columnChain, 4, links);
  if (3) findChains(queue, clusters, rows, curlChain, 3, links);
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
