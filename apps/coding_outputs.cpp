#include "coding_outputs.hpp"

#include <nlohmann/json.hpp>

#include "io/raw_data_guard.hpp"
#include "support/version.hpp"

namespace driftline {

CodingOutputs::CodingOutputs(const std::string& path, const std::string& statsPath)
    : file_(path), stats_(statsPath.empty() ? nullptr : std::make_unique<OutputFile>(statsPath)) {
  refuseJsonOverData(statsPath);
}

void CodingOutputs::commit(const Queue& queue, const Counts& sizes, double seconds) {
  if (stats_) {
    nlohmann::ordered_json json{{"release", releaseVersion()}, {"backend", queue.info().backend}};
    for (const auto& [name, size] : sizes) json[name] = size;
    json["peak_device_bytes"] = queue.peakBytes();
    json["seconds"]["total"] = seconds;
    stats_->write(json.dump(2) + "\n");
    stats_->flush();
  }
  file_.commit();
  if (stats_) stats_->commit();
}

}  // namespace driftline
