#include "event/device_conditions.hpp"

#include <cmath>

namespace driftline {
namespace {

GridAxis gridAxis(const MapAxis& axis, u32 stride) {
  const f32 cellsPerUnit = axis.points > 1 ? static_cast<f32>(axis.points - 1) / (axis.last - axis.first) : 0;
  return {.first = axis.first, .cellsPerUnit = cellsPerUnit, .points = axis.points, .stride = stride};
}

std::vector<MapNode<f32>> nodesOf(const std::vector<f32>& r, const std::vector<f32>& rPhi, const std::vector<f32>& z) {
  std::vector<MapNode<f32>> nodes(r.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) nodes[i] = {r[i], rPhi.empty() ? 0 : rPhi[i], z[i], 0};
  return nodes;
}

Medium mediumOf(const Detector& detector) {
  // The usual fourth-order shaper's pulse has a sigma of 0.56 peaking times.
  const double pulseWidth = 0.56 * detector.electronics.peakingTime * detector.driftVelocity;
  return {.diffusionT2 = static_cast<f32>(square(detector.gas.diffusionT)),
          .diffusionL2 = static_cast<f32>(square(detector.gas.diffusionL)),
          .padResponse2 = static_cast<f32>(square(detector.electronics.padResponse)),
          .pulseWidth2 = static_cast<f32>(square(pulseWidth)),
          .binLength = static_cast<f32>(detector.driftVelocity * detector.timeBin),
          .primaryPerCm = static_cast<f32>(detector.gas.primaryPerCm),
          .radiationLength = static_cast<f32>(detector.gas.radiationLength),
          .density = static_cast<f32>(detector.gas.density)};
}

}  // namespace

DeviceConditions::DeviceConditions(Queue& queue, const Frame& frame)
    : tables_(tabulate(frame.detector)), places_(queue.upload(tables_.places)), links_(queue.upload(tables_.links)) {
  const Detector& detector = frame.detector;
  view_.geometry = {.places = places_,
                    .links = links_,
                    .driftLength = static_cast<f32>(detector.driftLength),
                    .cmPerTick = static_cast<f32>(detector.driftVelocity * detector.timeBin / unitsPerTimeBin),
                    .hasArcs = tables_.hasArcs ? 1U : 0U};
  view_.medium = mediumOf(detector);
  view_.continuous = frame.readout == Readout::continuous ? 1 : 0;
  view_.triggerTime = static_cast<u32>(std::llround(detector.timeOffsetBins * unitsPerTimeBin));
  view_.field.bz = static_cast<f32>(frame.bz);
  if (const auto& map = frame.fieldMap) {
    fieldNodes_ = queue.upload(nodesOf(map->br, {}, map->bz));
    view_.field.nodes = fieldNodes_.view();
    view_.field.r = gridAxis(map->r, map->z.points);
    view_.field.z = gridAxis(map->z, 1);
  }
  if (const auto& map = frame.distortionMap) {
    distortionNodes_ = queue.upload(nodesOf(map->dr, map->drphi, map->dz));
    view_.distortion = {.nodes = distortionNodes_,
                        .r = gridAxis(map->r, map->phi.points * map->absZ.points),
                        .phi = gridAxis(map->phi, map->absZ.points),
                        .absZ = gridAxis(map->absZ, 1)};
  }
}

}  // namespace driftline
