#include "io/archived_input.hpp"

#include <fmt/format.h>

#include "archive/archive.hpp"
#include "archive/calibration_text.hpp"
#include "archive/cluster_record.hpp"
#include "detector/detector_file.hpp"
#include "io/archive_file.hpp"
#include "io/off_detector.hpp"

namespace driftline {
namespace {

/// An archive is checked against no detector when it is decoded.
template <class Columns>
void requireOnDetector(const std::string& path, const Detector& detector, const Columns& columns, u32 padUnits) {
  const std::optional<std::size_t> i = firstOffDetector(detector, columns, padUnits);
  if (!i) return;
  throw Error(fmt::format("{}: holds a signal on sector {}, row {}, pad {}, which the detector {} does not have", path,
                          columns.sector[*i], columns.row[*i], columns.pad[*i] / padUnits, detector.name));
}

}  // namespace

void readArchivedInput(Queue& queue, const std::string& path, u64 frameNumber, const FrameOverrides& overrides,
                       Input& input) {
  Frame frame = std::move(input.frame);
  input = {};
  ArchiveFile(path).read([&](Bytes file) {
    const Record record = ArchiveIndex(file).frame(frameNumber, queue.info().threads);
    readArchivedFrame(queue, record, frameNumber, frame);
    if (!frame.digits) input.archivedCalibration = asClusterRecord(stretchesOf(record).front()).calibration;
  });
  if (overrides.from && (overrides.from == StartFrom::digits) != frame.digits.has_value()) {
    throw Error(fmt::format("{}: holds only {}", path, frame.digits ? "digits" : "clusters"));
  }
  frame.detector = overrides.detector ? *overrides.detector : parseDetector(frame.detector.toml, path + ":/detector");
  frame.readout = overrides.readout.value_or(frame.readout);
  frame.bz = overrides.bz.value_or(frame.bz);
  requireOnDetector(path, frame.detector, frame.clusters, unitsPerPad);
  if (frame.digits) requireOnDetector(path, frame.detector, *frame.digits, 1);
  input.frame = std::move(frame);
}

void warnOfLackingCorrections(const std::string& label, Input& input) {
  const std::vector<std::string_view> lacked = correctionsLackedBy(input.frame, input.archivedCalibration);
  if (lacked.empty()) return;
  input.warnings.push_back(fmt::format(
      "{}: was made with corrections that it does not hold and that are not given now, so its tracks may differ: {}",
      label, fmt::join(lacked, ", ")));
}

}  // namespace driftline
