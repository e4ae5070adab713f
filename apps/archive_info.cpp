#include "archive_info.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "archive/cluster_record.hpp"
#include "archive/digit_record.hpp"
#include "command.hpp"
#include "detector/detector_file.hpp"
#include "event/events.hpp"
#include "event_info.hpp"
#include "io/archive_file.hpp"
#include "io/frame_file.hpp"
#include "stages/compress/compress.hpp"
#include "support/text.hpp"

namespace driftline {
namespace {

/// The table of bits comes from decoding, so for a large frame it takes an even sample of about this many clusters.
constexpr u32 measuredClusters = 4'000'000;

std::string ratio(double dividend, u64 divisor) {
  return divisor == 0 ? "undefined" : fmt::format("{:.2f}", dividend / static_cast<double>(divisor));
}

void printLines(std::string_view label, std::string_view text) {
  if (trimmed(text).empty()) printLine(label, "none");
  while (!text.empty()) {
    const std::size_t length = std::min(text.find('\n'), text.size());
    if (length > 0) printLine(std::exchange(label, ""), printable(text.substr(0, length)));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
}

std::string detectorName(std::string_view toml) {
  try {
    return printable(parseDetector(std::string(toml), "the archive").name);
  } catch (const Error&) {
    return "described in a way that this release cannot read";
  }
}

void printBudgetRow(std::string_view name, const BitBudget::Class& row, u64 allClusters) {
  if (row.clusters == 0) return;
  fmt::print("  {:<7}{:>6}%{:>8}", name, ratio(100.0 * static_cast<double>(row.clusters), allClusters),
             ratio(static_cast<double>(row.clusters), row.chains));
  for (std::size_t field = 0; field < row.bits.size(); ++field) {
    fmt::print("{:>{}}", ratio(row.bits[field], row.clusters),
               std::max<std::size_t>(BitBudget::fieldNames[field].size(), 5) + 2);
  }
  fmt::print("{:>7}\n", ratio(std::accumulate(row.bits.begin(), row.bits.end(), 0.0), row.clusters));
}

void printBudget(const CodedFrame& coded) {
  const u32 stride = std::max(1U, coded.header.clusters / measuredClusters);
  const BitBudget budget = measureBits(coded, stride);
  BitBudget::Class all;
  for (const BitBudget::Class& row : budget.classes) {
    all.clusters += row.clusters;
    all.chains += row.chains;
    std::ranges::transform(all.bits, row.bits, all.bits.begin(), std::plus{});
  }
  if (all.clusters == 0) return;
  printLine("bits", fmt::format("for each stored cluster, by kind of chain{}",
                                stride > 1 ? fmt::format(", from one stream in {}", stride) : ""));
  fmt::print("  {:<7}{:>7}{:>8}", "class", "share", "length");
  for (const std::string_view name : BitBudget::fieldNames) fmt::print("  {:>5}", name);
  fmt::print("{:>7}\n", "sum");
  for (std::size_t kind = 0; kind < budget.classes.size(); ++kind) {
    printBudgetRow(BitBudget::classNames[kind], budget.classes[kind], all.clusters);
  }
  printBudgetRow("all", all, all.clusters);
}

template <class AnyRecord>
void printConditions(const AnyRecord& frame) {
  printLine("detector", detectorName(frame.detector));
  printLine("readout", fmt::format("{}, {}", readoutName(frame.readout), counted(frame.timeBins, "time bin")));
  printLine("field", fmt::format("{} T", frame.bz));
}

void printEventsOf(const Record& record) {
  std::optional<Frame> all;
  for (const Record& stretch : stretchesOf(record)) {
    EventPart own =
        stretch.kind == RecordKind::digits ? asDigitRecord(stretch).events : asClusterRecord(stretch).events;
    Frame part{.timestamp = own.timestamp, .events = std::move(own.events)};
    if (!all) {
      all = std::move(part);
    } else if (all->events) {
      appendEvents(*all, part);
    }
  }
  printEvents(all.value().timestamp, all.value().events);
}

void printDigitFrame(const Record& record) {
  const DigitRecord frame = asDigitRecord(record);
  printConditions(frame);
  printEventsOf(record);
  printLine("digits", withThousands(frame.coded.header.digits));
  printLine("size", fmt::format("{}; bits for each digit: {}", counted(record.whole.size(), "byte"),
                                ratio(8.0 * static_cast<double>(record.whole.size()), frame.coded.header.digits)));
  printLine("made by", "Driftline " + printable(frame.release));
}

void printFrame(const Record& record) {
  if (record.kind == RecordKind::digits) return printDigitFrame(record);
  const ClusterRecord frame = asClusterRecord(record);
  const CodedFrame& coded = frame.coded;
  constexpr std::array<std::string_view, 3> strategies{"none", "strategy a", "strategy b"};
  printConditions(frame);
  printEventsOf(record);
  printLine("clusters",
            fmt::format("{} stored of {}", withThousands(coded.header.clusters), withThousands(frame.inputClusters)));
  printLine("precision", coded.header.truncated ? "truncated: charges keep 4 significant bits, widths 3" : "exact");
  printLine("rejection", strategies.at(frame.rejectStrategy));
  printLine("size", fmt::format("{}; bits for each input cluster: {}", counted(record.whole.size(), "byte"),
                                ratio(8.0 * static_cast<double>(record.whole.size()), frame.inputClusters)));
  const std::size_t sizes = coded.streamSizes.size();
  printLine("parts",
            fmt::format("streams {}, their sizes {}, tables {}, description and checksums {}",
                        withThousands(coded.streams.size()), withThousands(sizes), withThousands(coded.tables.size()),
                        withThousands(record.whole.size() - coded.streams.size() - sizes - coded.tables.size())));
  printBudget(coded);
  printLine("made by", "Driftline " + printable(frame.release));
  printLines("calibration", frame.calibration);
  printLines("settings", frame.settings);
}

}  // namespace

void printArchiveInfo(const std::string& path) {
  ArchiveFile(path).read([](Bytes file) {
    const ArchiveIndex index(file);
    printLine("archive", fmt::format("format version {}, {}, {}", archiveVersion, counted(index.frames(), "frame"),
                                     counted(file.size(), "byte")));
    for (u64 number = 0; number < index.frames(); ++number) {
      if (index.frames() > 1) fmt::print("\nframe {}\n", number);
      printFrame(index.frame(number));
    }
  });
}

}  // namespace driftline
