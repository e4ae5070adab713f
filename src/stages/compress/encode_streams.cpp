#include "stages/compress/encode_streams.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "stages/compress/model_buffers.hpp"
#include "stages/compress/stream_sizes.hpp"

namespace driftline {
namespace {

constexpr u32 streamsPerGroup = 32;

u32 inWholeGroups(u32 streams) { return groupsOf(streams, streamsPerGroup) * streamsPerGroup; }

std::vector<u8> learnFromSample(Queue& queue, const StreamSource& source, u32 streams, u32 sampleSize) {
  const u32 stride = std::max(1U, source.order.size() / sampleSize);
  const u32 sampled = source.order.size() / stride;
  // A small sample could not fill many tables, and clearing and reading their histograms would take most of its time.
  const u32 deepest = std::max<u32>(std::bit_width(sampled), 5) - 5;

  CountSymbols count{.source = source, .stride = stride};
  u32 histograms = 0;
  for (u32 field = 0; field < fieldCount; ++field) {
    const u32 depth = std::min(contextBits, deepest);
    count.firstHistogram[field] = histograms;
    count.droppedBits[field] = contextBits - depth;
    histograms += 1U << depth;
  }
  const auto onDevice = queue.allocateFilled<u32>(std::size_t{histograms} * alphabetSize, 0);
  count.histograms = onDevice;
  queue.run(groupsOf(streams, stride), count);

  const std::vector<u32> counts = queue.download(onDevice);
  std::vector<FieldHistograms> fields;
  for (u32 field = 0; field < fieldCount; ++field) {
    fields.push_back({std::span(counts).subspan(std::size_t{count.firstHistogram[field]} * alphabetSize),
                      contextBits - count.droppedBits[field]});
  }
  return learnTables(fields, stride);
}

/// A batch needs 52 bytes of scratch memory a cluster. A CPU is best served by what stays in its cache, and a GPU by
/// as many streams as it can have. The bytes that come out do not depend on it.
u32 streamsPerBatch(const Queue& queue, u32 streams, u32 streamLength) {
  const u32 hostClusters = queue.info().threads << 18U;
  const u32 most = (queue.info().backend == "cpu" ? hostClusters : 28'000'000) / streamLength;
  return inWholeGroups(groupsOf(streams, std::max(1U, groupsOf(streams, most))));
}

}  // namespace

void encodeStreams(Queue& queue, const StreamSource& source, u32 sampleSize, CompressedClusters& compressed) {
  const u32 streams = groupsOf(source.order.size(), source.streamLength);
  compressed.tables = learnFromSample(queue, source, streams, sampleSize);
  const TableBuffers tables(queue, compressed.tables);

  const u32 batch = streamsPerBatch(queue, streams, source.streamLength);
  const u32 sharesPerStream = source.streamLength * fieldCount + 2;
  const u32 plainPerStream = source.streamLength * maxPlainWordsPerCluster + 1;
  const auto shares = queue.allocate<u32>(std::size_t{batch} * sharesPerStream);
  const auto plain = queue.allocate<u16>(std::size_t{batch} * plainPerStream);
  const WriterScratch scratch{shares, plain, sharesPerStream, plainPerStream};
  const auto plainWords = queue.allocate<u32>(batch);
  const auto words = queue.allocate<u32>(batch + 1);

  std::vector<u32> sizes(streams);
  u64 totalWords = 0;
  for (u32 first = 0; first < streams; first += batch) {
    const u32 count = std::min(batch, streams - first);
    queue.run(count, EncodeStreams{source, tables.view(), first, scratch, plainWords, words});
    queue.download(words.span().slice(0, count), &sizes[first]);
    std::vector<u32> offsets(count + 1);
    std::partial_sum(&sizes[first], &sizes[first] + count, offsets.begin() + 1);
    totalWords += offsets.back();
    if (totalWords > noIndex) throw Error("the frame's clusters take more than 8 GiB, the most that an archive holds");
    queue.upload(offsets.data(), words.span().slice(0, count + 1));
    compressed.streams.push_back(queue.allocate<u16>(offsets.back()));
    queue.run(count, CollectStreams{scratch, plainWords, words, compressed.streams.back()});
  }
  compressed.streamSizes = storeStreamSizes(sizes);
}

}  // namespace driftline
