#include "detector/detector_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace driftline {
namespace {

std::string inQuotes(const std::string& printableText) {
  std::string text = "\"";
  for (const char letter : printableText) {
    if (letter == '"' || letter == '\\') text += '\\';
    text += letter;
  }
  return text + '"';
}

std::string vectorText(Vector3 v) { return fmt::format("[{}, {}, {}]", v.x + 0.0, v.y + 0.0, v.z + 0.0); }

std::string regionsText(const std::vector<PadRow>& rows) {
  std::string text;
  for (std::size_t end = 0; end < rows.size();) {
    const PadRow& first = rows[end];
    std::vector<double> widths;
    std::vector<u32> pads;
    for (; end < rows.size(); ++end) {
      const PadRow& row = rows[end];
      const double expected = first.position + static_cast<double>(pads.size()) * first.height;
      if (row.height != first.height || row.centre != first.centre || std::abs(row.position - expected) > 1e-9) break;
      widths.push_back(row.padWidth);
      pads.push_back(row.pads);
    }
    text += fmt::format(
        "[[module.region]]\nfirst_position = {}\npad_height = {}\ncentre = {}\npad_width = [{}]\npads = [{}]\n",
        first.position, first.height, first.centre, fmt::join(widths, ", "), fmt::join(pads, ", "));
  }
  return text;
}

std::string cylinderText(const MaterialCylinder& cylinder) {
  return fmt::format("radius = {}\nhalf_length = {}\nx_over_x0 = {}\n", cylinder.radius, cylinder.halfLength,
                     cylinder.xOverX0);
}

}  // namespace

std::string calibratedToml(const Detector& detector) {
  if (!detector.calibration.moved) return detector.toml;
  std::string text = fmt::format(
      "# As calibrated.\nname = {}\ndrift_length = {}\ndrift_velocity = {}\ntime_bin = {}\ntime_offset_bins = {}\n"
      "nominal_bz = {}\nallow_overlap = true\n",
      inQuotes(detector.name), detector.driftLength, detector.driftVelocity, detector.timeBin, detector.timeOffsetBins,
      detector.nominalBz);
  const Gas& gas = detector.gas;
  text += fmt::format(
      "\n[gas]\ndiffusion_t = {}\ndiffusion_l = {}\nprimary_per_cm = {}\nw_ev = {}\ndensity = {}\n"
      "radiation_length = {}\n",
      gas.diffusionT, gas.diffusionL, gas.primaryPerCm, gas.wEv, gas.density, gas.radiationLength);
  const Electronics& electronics = detector.electronics;
  text += fmt::format(
      "\n[electronics]\npeaking_time = {}\nadc_per_electron = {}\npad_response = {}\nnoise_adc = {}\n"
      "threshold_adc = {}\n",
      electronics.peakingTime, electronics.adcPerElectron, electronics.padResponse, electronics.noiseAdc,
      electronics.thresholdAdc);
  for (const Module& module : detector.modules) {
    text += fmt::format("\n[[module]]\norigin = {}\nacross_rows = {}\ndrift = {}\nrow_shape = \"{}\"\n{}",
                        vectorText(module.origin), vectorText(module.acrossRows), vectorText(module.drift),
                        module.shape == RowShape::arc ? "arc" : "straight", regionsText(module.rows));
  }
  for (const MaterialCylinder& material : detector.materials) text += "\n[[material]]\n" + cylinderText(material);
  for (const Layer& layer : detector.layers) {
    text += fmt::format(
        "\n[[layer]]\ndetector = {}\n{}sigma_rphi = {}\nsigma_z = {}\nwindow_us = {}\nsigma_time_us = {}\n"
        "efficiency = {}\n",
        inQuotes(layer.detector), cylinderText(layer.cylinder), layer.sigmaRPhi, layer.sigmaZ, layer.windowUs,
        layer.sigmaTimeUs, layer.efficiency);
  }
  return text;
}

}  // namespace driftline
