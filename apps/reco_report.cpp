#include "reco_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "command.hpp"
#include "match_options.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "support/version.hpp"

namespace driftline {
namespace {

u64 countOf(const Reconstruction& result, std::string_view name) {
  const auto found = std::ranges::find(result.counts, name, &std::pair<std::string, u64>::first);
  return found == result.counts.end() ? 0 : found->second;
}

void printFoundClusters(const Reconstruction& result) {
  printLine("clusters", withThousands(result.clusters));
  for (const auto& [name, noun, fate] : {std::array{"digits_below_threshold", "sample", "below the threshold"},
                                         std::array{"digits_repeated", "repeated digit", "added to the first"}}) {
    if (const u64 count = countOf(result, name); count > 0) printLine("", counted(count, noun) + " " + fate);
  }
}

void printTracks(const RecoReport& report) {
  const std::size_t clusters = report.result.clusters;
  std::string line = withThousands(report.result.tracks.size());
  if (clusters > 0) {
    std::vector<bool> attached(clusters);
    for (const u32 hit : report.result.hits) attached[hit] = true;
    const auto count = static_cast<double>(std::count(attached.begin(), attached.end(), true));
    line += fmt::format(", holding {:.1f}% of the clusters", 100 * count / static_cast<double>(clusters));
  }
  printLine("tracks", fmt::format("{}: {}", report.tracksPath, line));
  if (clusters == 0 || !report.result.tracks.empty()) return;
  // Where the candidates were lost is the first thing to know about an empty result.
  for (const auto& [name, count] : report.result.counts)
    printLine("", fmt::format("{} {}", name, withThousands(count)));
}

void printArchive(const RecoReport& report) {
  const Reconstruction& result = report.result;
  const std::size_t clusters = report.result.clusters;
  std::string line = fmt::format("{}: {}", report.archivePath, counted(result.archive.size(), "byte"));
  if (clusters > 0) {
    line += fmt::format(", {:.2f} bits a cluster",
                        8 * static_cast<double>(result.archive.size()) / static_cast<double>(clusters));
  }
  printLine("archive", line + (report.settings.compress.verify ? ", verified" : ""));
  if (report.settings.compress.truncate) printLine("", "charges keep 4 significant bits, widths 3");
  if (result.clustersStored != clusters) {
    printLine("", fmt::format("{} rejected: {} on slow tracks and further legs, {} near no track",
                              counted(clusters - result.clustersStored, "cluster"),
                              withThousands(countOf(result, "rejected_on_tracks")),
                              withThousands(countOf(result, "rejected_unattached"))));
  }
  if (!report.input.frame.points.empty()) {
    printLine("",
              fmt::format("stored as pad and time, which moved points by up to {:.3f} cm", report.input.largestMove));
  }
}

}  // namespace

void checkLostDigits(const std::string& inputPath, const Reconstruction& result) {
  const u64 noisy = countOf(result, "noisy_pads");
  if (const u64 withDigits = countOf(result, "pads_with_digits"); 2 * noisy > withDigits) {
    throw Error(
        fmt::format("{}: {} of {} with digits would be masked as noisy. If the samples lie on a pedestal, give "
                    "--pedestals; --set cluster.noisy_share=1 masks none",
                    inputPath, withThousands(noisy), counted(withDigits, "pad")));
  }
  if (noisy > 0) warn(fmt::format("{}: masked {}", inputPath, counted(noisy, "noisy pad")));
  if (const u64 moved = countOf(result, "digits_moved_out_of_frame"); moved > 0) {
    warn(fmt::format("{}: left out {} that the time offsets moved out of the frame", inputPath,
                     counted(moved, "sample")));
  }
}

std::string statsJson(const RecoReport& report) {
  const Reconstruction& result = report.result;
  nlohmann::ordered_json stats;
  stats["release"] = releaseVersion();
  stats["backend"] = report.queue.info().backend;
  stats["device"] = report.queue.info().name;
  if (const auto& digits = report.input.frame.digits) stats["digits"] = digits->size();
  stats["clusters"] = report.result.clusters;
  stats["clusters_stored"] = result.clustersStored;
  stats["tracks"] = result.tracks.size();
  stats["archive_bytes"] = result.archive.size();
  stats["peak_device_bytes"] = report.queue.peakBytes();
  if (!report.input.frame.points.empty()) {
    stats["points_on_no_row"] = report.input.strayPoints;
    stats["largest_move_cm"] = report.input.largestMove;
  }
  for (const auto& [stage, seconds] : result.seconds) stats["seconds"][stage] = seconds;
  stats["counts"] = nlohmann::ordered_json::object();
  for (const auto& [name, count] : result.counts) stats["counts"][name] = count;
  return stats.dump(2) + "\n";
}

void printSummary(const RecoReport& report) {
  const Frame& frame = report.input.frame;
  printLine("input",
            fmt::format("{}: {}, {}, {}, {} T", report.inputPath,
                        frame.digits ? counted(frame.digits->size(), "digit")
                                     : counted(frame.clusters.size(), frame.points.empty() ? "cluster" : "point"),
                        frame.detector.name, readoutName(frame.readout), frame.bz));
  printLine("back end", fmt::format("{} ({})", report.queue.info().backend, report.queue.info().name));
  if (frame.digits) printFoundClusters(report.result);
  if (!report.tracksPath.empty()) printTracks(report);
  printMatches(report.result.matches);
  if (!report.archivePath.empty()) printArchive(report);
  const double seconds = report.result.seconds.back().second;
  printLine("time", fmt::format("{:.3g} s without files, {:.3g} million clusters/s", seconds,
                                1e-6 * static_cast<double>(report.result.clusters) / std::max(seconds, 1e-9)));
}

}  // namespace driftline
