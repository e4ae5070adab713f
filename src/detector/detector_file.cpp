#include "detector/detector_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numbers>
#include <utility>

#include "detector/coordinates.hpp"
#include "detector/key_reader.hpp"
#include "detector/module_pose.hpp"
#include "detector/tracking_frame.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace driftline {
namespace {

struct BuiltInDetector {
  std::string_view name, toml;
};

std::vector<BuiltInDetector> builtInDetectors() {
  return {
#include "builtin_detectors.inc"
  };
}

// The ranges are far wider than any real detector needs. They catch slips, and keep later arithmetic finite.
constexpr double largestLength = 10'000;
constexpr Range anyPosition{-largestLength, largestLength};
constexpr Range anyLength{0.001, largestLength};
constexpr Range padSize{0.001, 100};
constexpr Range thickness{0, 10};
constexpr std::size_t maxCylinders = 256;

RowShape readRowShape(const KeyReader& table) {
  const std::string shape = lowerCase(table.text("row_shape"));
  if (shape == "straight") return RowShape::straight;
  if (shape != "arc") table.fail("row_shape", fmt::format(R"(is {}, but must be "straight" or "arc")", excerpt(shape)));
  return RowShape::arc;
}

void appendRegion(const KeyReader& region, std::vector<PadRow>& rows) {
  const std::vector<u32> pads = region.wholeNumbers("pads", {1, maxPadsPerRow});
  if (rows.size() + pads.size() > maxRowsPerModule) {
    region.fail("pads",
                fmt::format("brings the rows to {}; the limit is {}", rows.size() + pads.size(), maxRowsPerModule));
  }
  const std::vector<double> widths = region.hasList("pad_width")
                                         ? region.numbers("pad_width", padSize)
                                         : std::vector<double>(pads.size(), region.number("pad_width", padSize));
  if (widths.size() != pads.size()) {
    region.fail("pad_width",
                fmt::format("has {} for {}", counted(widths.size(), "value"), counted(pads.size(), "row")));
  }
  const double first = region.number("first_position", anyPosition);
  const double height = region.number("pad_height", padSize);
  const double centre = region.numberOr("centre", anyPosition, 0);
  // Rows may overlap by a tenth, which allows for rounded positions.
  if (!rows.empty() && first - rows.back().position < 0.9 * (height + rows.back().height) / 2) {
    region.fail("first_position",
                fmt::format("is {}, which overlaps or precedes the previous region's last row at {:g}", first,
                            rows.back().position));
  }
  for (std::size_t i = 0; i < pads.size(); ++i) {
    rows.push_back({first + static_cast<double>(i) * height, height, widths[i], centre, pads[i]});
  }
}

std::vector<PadRow> readRows(const KeyReader& owner, RowShape shape) {
  std::vector<PadRow> rows;
  for (const KeyReader& region :
       owner.tables("region", {"first_position", "pad_height", "pad_width", "pads", "centre"})) {
    appendRegion(region, rows);
    if (shape != RowShape::arc) continue;
    if (rows.front().position <= rows.front().height / 2) {
      region.fail("first_position", "is an arc's radius, and must exceed half of pad_height");
    }
    for (const PadRow& row : rows) {
      if (std::abs(row.centre) + row.pads * row.padWidth / 2 > 1.001 * std::numbers::pi * row.position) {
        region.fail("pads", fmt::format("makes the row at radius {:g} longer than its circle", row.position));
      }
    }
  }
  if (rows.empty()) owner.fail("region", "is missing: at least one is needed to describe the rows");
  return rows;
}

std::vector<Module> readCylinder(const KeyReader& top, double driftLength) {
  if (!top.has("sectors_per_side")) top.fail("sectors_per_side", "is missing, and there is no [[module]] in its place");
  const u32 sectors = top.wholeNumber("sectors_per_side", {1, maxModules / 2.0});
  const double firstPhi = top.number("first_sector_phi_deg", {-360, 360}) * std::numbers::pi / 180;
  const RowShape shape = readRowShape(top);
  const std::vector<PadRow> rows = readRows(top, shape);
  std::vector<Module> modules;
  for (const double side : {1.0, -1.0}) {
    for (u32 sector = 0; sector < sectors; ++sector) {
      const double alpha = firstPhi + sector * 2 * std::numbers::pi / sectors;
      modules.push_back({{0, 0, side * driftLength}, {std::cos(alpha), std::sin(alpha), 0}, {0, 0, side}, shape, rows});
    }
  }
  return modules;
}

Vector3 readVector(const KeyReader& table, std::string_view key) {
  const std::vector<double> values = table.numbers(key, anyPosition);
  if (values.size() != 3) table.fail(key, "must be three numbers, [x, y, z]");
  return {values[0], values[1], values[2]};
}

Vector3 readDirection(const KeyReader& table, std::string_view key) {
  const Vector3 direction = readVector(table, key);
  if (length(direction) < 1e-6) table.fail(key, "is a direction, and must not be zero");
  return unit(direction);
}

/// `first` is the first module, unless this is that one.
Module readModule(const KeyReader& table, const KeyReader& top, const Module* first) {
  Module module;
  module.origin = readVector(table, "origin");
  module.drift = readDirection(table, "drift");
  if (first != nullptr) {
    if (length(cross(module.drift, first->drift)) > 1e-3) {
      table.fail("drift", "must be parallel or opposite to the first module's, since all drift along one axis");
    }
    module.drift = (dot(module.drift, first->drift) > 0 ? 1 : -1) * first->drift;
  }
  const Vector3 across = readDirection(table, "across_rows");
  const double skew = dot(across, module.drift);
  if (std::abs(skew) > 1e-3) table.fail("across_rows", "must be at right angles to 'drift'");
  module.acrossRows = unit(across - skew * module.drift);
  module.shape = readRowShape(table.has("row_shape") || !top.has("row_shape") ? table : top);
  module.rows = readRows(table.has("region") || !top.has("region") ? table : top, module.shape);
  return module;
}

std::vector<Module> readModules(const KeyReader& top, double driftLength) {
  for (const char* key : {"sectors_per_side", "first_sector_phi_deg"}) {
    if (top.has(key)) top.fail(key, "describes a cylinder, and cannot stand beside [[module]]");
  }
  const auto tables = top.tables("module", {"origin", "across_rows", "drift", "row_shape", "region"});
  if (tables.empty() || tables.size() > maxModules) {
    top.fail("module", fmt::format("is given {} times; 1 to {} are allowed", tables.size(), maxModules));
  }
  std::vector<Module> modules;
  modules.reserve(tables.size());
  const bool mayOverlap = top.flagOr("allow_overlap", false);
  for (const KeyReader& table : tables) {
    Module module = readModule(table, top, modules.empty() ? nullptr : modules.data());
    for (std::size_t earlier = 0; earlier < modules.size() && !mayOverlap; ++earlier) {
      if (!overlap(module, modules[earlier], driftLength)) continue;
      table.fail("origin", fmt::format("makes module {} overlap module {}, counting from 0; if that is meant, write "
                                       "allow_overlap = true at the top",
                                       modules.size(), earlier));
    }
    modules.push_back(std::move(module));
  }
  return modules;
}

Gas readGas(const KeyReader& top) {
  const KeyReader gas =
      top.table("gas", {"diffusion_t", "diffusion_l", "primary_per_cm", "w_ev", "density", "radiation_length"});
  return {.diffusionT = gas.number("diffusion_t", {0, 1}),
          .diffusionL = gas.number("diffusion_l", {0, 1}),
          .primaryPerCm = gas.number("primary_per_cm", {0.01, 1e5}),
          .wEv = gas.number("w_ev", {1, 1000}),
          .density = gas.number("density", {0, 10}),
          .radiationLength = gas.number("radiation_length", {1, 1e12})};
}

Electronics readElectronics(const KeyReader& top) {
  const KeyReader electronics =
      top.table("electronics", {"peaking_time", "adc_per_electron", "pad_response", "noise_adc", "threshold_adc"});
  return {.peakingTime = electronics.number("peaking_time", {1e-5, 100}),
          .adcPerElectron = electronics.number("adc_per_electron", {1e-6, 1e4}),
          .padResponse = electronics.number("pad_response", {0, 10}),
          .noiseAdc = electronics.number("noise_adc", {0, 1000}),
          .thresholdAdc = electronics.number("threshold_adc", {0, 1023})};
}

std::vector<KeyReader> cylinderTables(const KeyReader& top, std::string_view key, std::vector<std::string_view> known) {
  known.insert(known.end(), {"radius", "half_length", "x_over_x0"});
  std::vector<KeyReader> tables = top.tables(key, known);
  if (tables.size() > maxCylinders) {
    top.fail(key, fmt::format("is given {} times; the limit is {}", tables.size(), maxCylinders));
  }
  return tables;
}

MaterialCylinder readMaterial(const KeyReader& table) {
  return {table.number("radius", anyLength), table.number("half_length", anyLength),
          table.number("x_over_x0", thickness)};
}

std::vector<Layer> readLayers(const KeyReader& top) {
  std::vector<Layer> layers;
  for (const KeyReader& table : cylinderTables(
           top, "layer", {"detector", "sigma_rphi", "sigma_z", "window_us", "sigma_time_us", "efficiency"})) {
    layers.push_back({.detector = table.text("detector"),
                      .cylinder = readMaterial(table),
                      .sigmaRPhi = table.number("sigma_rphi", {0, 100}),
                      .sigmaZ = table.number("sigma_z", {0, 1000}),
                      .windowUs = table.numberOr("window_us", {0, 1e6}, 0),
                      .sigmaTimeUs = table.numberOr("sigma_time_us", {0, 1e6}, 0),
                      .efficiency = table.numberOr("efficiency", {0, 1}, 1)});
  }
  return layers;
}

}  // namespace

Detector parseDetector(std::string toml, std::string_view sourceName) {
  const TomlValue document = parseToml(toml, sourceName);
  const KeyReader top(document, sourceName, "",
                      {"name", "sectors_per_side", "first_sector_phi_deg", "row_shape", "drift_length",
                       "drift_velocity", "time_bin", "time_offset_bins", "nominal_bz", "gas", "electronics", "region",
                       "module", "material", "layer", "allow_overlap"});
  Detector detector;
  detector.name = top.text("name");
  detector.toml = std::move(toml);
  detector.driftLength = top.number("drift_length", {0.1, largestLength});
  detector.driftVelocity = top.number("drift_velocity", {slowestDrift, fastestDrift});
  detector.timeBin = top.number("time_bin", {1e-5, 1000});
  const double driftBins = detector.driftLength / driftPerBin(detector);
  if (driftBins < 1 || driftBins > maxDriftBins) {
    top.fail("time_bin",
             fmt::format("makes the whole drift last {:g} bins; 1 to {} are allowed", driftBins, maxDriftBins));
  }
  detector.timeOffsetBins = top.number("time_offset_bins", {-maxDriftBins, maxDriftBins});
  detector.nominalBz = top.number("nominal_bz", {-maxFieldTesla, maxFieldTesla});
  detector.modules =
      top.has("module") ? readModules(top, detector.driftLength) : readCylinder(top, detector.driftLength);
  for (const char* key : {"material", "layer"}) {
    if (top.has(key) && !trackingFrame(detector).isIdentity()) {
      top.fail(key, "is a cylinder round the z axis, and needs modules that drift along z");
    }
  }
  detector.gas = readGas(top);
  detector.electronics = readElectronics(top);
  for (const KeyReader& table : cylinderTables(top, "material", {})) detector.materials.push_back(readMaterial(table));
  detector.layers = readLayers(top);
  return detector;
}

Detector loadDetector(std::string_view nameOrPath) {
  for (const BuiltInDetector& builtIn : builtInDetectors()) {
    if (builtIn.name == nameOrPath) return parseDetector(std::string(builtIn.toml), builtIn.name);
  }
  const std::string path(nameOrPath);
  std::error_code ignored;
  if (path.find_first_of("./") == std::string::npos && !std::filesystem::exists(path, ignored)) {
    const std::vector<std::string_view> names = builtInDetectorNames();
    throw UsageError(
        fmt::format("the detector {} is neither a file nor one of {}", excerpt(path), fmt::join(names, ", ")));
  }
  return parseDetector(readText(path, maxTomlBytes), path);
}

std::string detectorFilePath(std::string_view nameOrPath) {
  const std::vector<std::string_view> names = builtInDetectorNames();
  return std::ranges::find(names, nameOrPath) == names.end() ? std::string(nameOrPath) : "";
}

std::vector<std::string_view> builtInDetectorNames() {
  std::vector<std::string_view> names;
  for (const BuiltInDetector& builtIn : builtInDetectors()) names.push_back(builtIn.name);
  return names;
}

}  // namespace driftline
