#include "stages/compress/digits/digit_codec.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "entropy/table_learning.hpp"
#include "stages/compress/digits/digit_kernels.hpp"
#include "stages/compress/stream_set.hpp"
#include "support/error.hpp"

namespace driftline {
namespace {

/// The scratch memory of a batch.
class TokenBuffers {
 public:
  TokenBuffers(Queue& queue, u32 streams)
      : streams_(inWholeGroups(streams)),
        // The model reads one place ahead in the tokens and the history, and discards what it finds.
        tokens_(queue.allocateFilled<u32>(std::size_t{streams_} * digitsPerStream, 0)),
        farGaps_(queue.allocate<u64>(std::size_t{streams_} * digitsPerStream)),
        widths_(queue.allocate<u32>(streams_)),
        history_(queue.allocateFilled<u32>(std::size_t{streams_} * (digitsPerStream + 1), 0)) {}

  u32 streams() const { return streams_; }

  DigitBatch batch(const DigitCodingHeader& header, u32 first, u32 stride = 1) const {
    const u32 left = groupsOf(groupsOf(header.digits, digitsPerStream) - first, stride);
    return {header.digits, header.image, {tokens_, farGaps_, widths_, history_},
            first,         stride,       std::min(left, streams_)};
  }

 private:
  u32 streams_;
  Buffer<u32> tokens_;
  Buffer<u64> farGaps_;
  Buffer<u32> widths_, history_;
};

/// Enough to keep the device busy; the bytes do not depend on it.
u32 batchSizeFor(const Queue& queue, u32 streams) {
  return std::min(streams, queue.isHost() ? 64 * queue.info().threads : 16384);
}

DigitSums sumDigits(Queue& queue, DigitView digits) {
  const auto partial = queue.allocateFilled<DigitSums>(64, 0);
  queue.run(groupsOf(digits.size(), SumDigits::digitsPerItem), SumDigits{digits, partial});
  DigitSums all{};
  for (const DigitSums& part : queue.download(partial)) {
    all = {all.checksum + part.checksum, std::max(all.latestTime, part.latestTime),
           std::max(all.invertedLowestAdc, part.invertedLowestAdc), all.unsorted | part.unsorted};
  }
  return all;
}

void makeTokens(Queue& queue, DigitView digits, const DigitBatch& batch) {
  queue.run(batch.count, FindImageWidths{digits.pad, batch});
  queue.run(batch.count * digitsPerStream, MakeDigitTokens{digits, batch});
}

/// From an even sample of at most 512 streams.
TreeLeaves learnDigitTables(Queue& queue, DigitView digits, const DigitCodingHeader& header) {
  const u32 streams = groupsOf(digits.size(), digitsPerStream);
  const u32 stride = std::max(1U, groupsOf(streams, 512));
  const TokenBuffers buffers(queue, groupsOf(streams, stride));
  const DigitBatch sample = buffers.batch(header, 0, stride);
  const u32 sampled = std::min(digits.size(), sample.count * digitsPerStream);
  const SymbolHistograms histograms(queue, digitFields, u64{maxSymbolsPerDigit} * sampled);
  makeTokens(queue, digits, sample);
  queue.run(sample.count, CountDigitSymbols{sample, histograms.view()});
  return histograms.learn(stride);
}

void requirePossible(const DigitCodingHeader& header) {
  if (header.digits > maxDigits) {
    throw Error(fmt::format("it claims {} digits, and the limit is {}", header.digits, maxDigits));
  }
  const DigitImage& image = header.image;
  if (image.bins == 0 || image.bins > digitTimeLimit || image.lowestAdc > 0xFFFF) {
    throw Error("the range of its digits is impossible");
  }
}

}  // namespace

std::optional<CompressedDigits> compressDigits(Queue& queue, DigitView digits) {
  const DigitSums sums = sumDigits(queue, digits);
  if (sums.unsorted != 0) return std::nullopt;
  CompressedDigits compressed;
  compressed.header = {digits.size(), {sums.latestTime + 1, 0xFFFF - sums.invertedLowestAdc}, sums.checksum};
  const TreeLeaves leaves = learnDigitTables(queue, digits, compressed.header);
  compressed.tables = storeTables(leaves);
  const DeviceTables tables(queue, leaves);

  const u32 streams = groupsOf(digits.size(), digitsPerStream);
  const TokenBuffers buffers(queue, batchSizeFor(queue, streams));
  StreamSetWriter writer(queue, buffers.streams(), digitsPerStream * maxSymbolsPerDigit,
                         digitsPerStream * maxPlainWordsPerDigit);
  for (u32 first = 0; first < streams; first += buffers.streams()) {
    const DigitBatch batch = buffers.batch(compressed.header, first);
    makeTokens(queue, digits, batch);
    queue.run(batch.count, EncodeDigitStreams{batch, tables.view(), writer.target()});
    compressed.streams.push_back(writer.collect(batch.count));
  }
  compressed.streamSizes = writer.storedSizes();
  return compressed;
}

DeviceDigits decompressDigits(Queue& queue, const CodedDigits& coded) {
  const DigitCodingHeader& header = coded.header;
  requirePossible(header);
  const u32 streams = groupsOf(header.digits, digitsPerStream);
  const StreamSet set = openStreams(coded.streamSizes, streams, coded.streams);
  const DeviceTables tables(queue, parseTables(coded.tables, digitFields));

  const auto offsets = queue.share(set.offsets);
  const auto payload = queue.share(set.words);
  const auto firstBad = queue.allocateFilled<u32>(1, 0xFF);
  const auto requireGood = [&] {
    const u32 bad = queue.read(firstBad, 0);
    if (bad != noIndex) throw Error(fmt::format("stream {} does not decode to valid digits", bad));
  };
  DeviceDigits digits(queue, header.digits);
  const TokenBuffers buffers(queue, batchSizeFor(queue, streams));
  for (u32 first = 0; first < streams; first += buffers.streams()) {
    const DigitBatch batch = buffers.batch(header, first);
    queue.run(batch.count, DecodeDigitStreams{batch, tables.view(), payload, offsets, firstBad});
    requireGood();
    queue.run(batch.count, RestoreDigits{batch, digits.target(), firstBad});
    requireGood();
  }

  const DigitSums sums = sumDigits(queue, digits.view());
  if (sums.unsorted != 0) throw Error("its digits are not in canonical order");
  if (sums.checksum != header.contentChecksum) {
    throw Error(
        fmt::format("its digits do not match their checksum; it should have the checksum {:016x}", sums.checksum));
  }
  return digits;
}

}  // namespace driftline
