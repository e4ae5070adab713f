#include "simulation/true_maps.hpp"

#include <array>
#include <numbers>

#include "detector/vector3.hpp"
#include "simulation/bounds.hpp"

namespace driftline {
namespace {

/// The grid point below a coordinate, and the weights of that one and the next.
struct Cell {
  std::size_t index;
  std::array<double, 2> weights;
};

Cell cellAt(const MapAxis& axis, double value) {
  const double steps = std::clamp((value - axis.first) / (axis.last - axis.first), 0.0, 1.0) * (axis.points - 1);
  const double index = std::min(std::floor(steps), axis.points - 2.0);
  return {static_cast<std::size_t>(index), {1 - (steps - index), steps - index}};
}

std::vector<double> gridOf(const MapAxis& axis) {
  std::vector<double> grid(axis.points);
  for (u32 i = 0; i < axis.points; ++i) grid[i] = std::lerp(axis.first, axis.last, i / (axis.points - 1.0));
  return grid;
}

struct Extent {
  f32 radius, halfLength;
};

Extent extentOf(const Detector& detector) {
  const Box box = detectorBox(detector);
  return {static_cast<f32>(1.1 * std::max({-box.lowest.x, box.highest.x, -box.lowest.y, box.highest.y})),
          static_cast<f32>(std::max(-box.lowest.z, box.highest.z))};
}

}  // namespace

Vector3 trueField(const FieldMap& map, Vector3 point) {
  const double radius = std::sqrt(point.x * point.x + point.y * point.y);
  const Cell r = cellAt(map.r, radius);
  const Cell z = cellAt(map.z, point.z);
  double br = 0;
  double bz = 0;
  for (std::size_t corner = 0; corner < 4; ++corner) {
    const std::size_t i = corner / 2;
    const std::size_t j = corner % 2;
    const std::size_t at = (r.index + i) * map.z.points + z.index + j;
    br += r.weights.at(i) * z.weights.at(j) * map.br[at];
    bz += r.weights.at(i) * z.weights.at(j) * map.bz[at];
  }
  const double perRadius = radius > 0 ? br / radius : 0;
  return {perRadius * point.x, perRadius * point.y, bz};
}

Vector3 distortedPoint(const DistortionMap& map, Vector3 point) {
  const double radius = std::sqrt(point.x * point.x + point.y * point.y);
  if (radius == 0) return point;
  const double angle = std::atan2(point.y, point.x);
  const Cell r = cellAt(map.r, radius);
  const Cell phi = cellAt(map.phi, angle);
  const Cell z = cellAt(map.absZ, std::abs(point.z));
  const std::size_t side = point.z > 0 ? 0 : 1;
  Vector3 shift;
  for (std::size_t corner = 0; corner < 8; ++corner) {
    const std::size_t i = corner / 4;
    const std::size_t j = corner / 2 % 2;
    const std::size_t k = corner % 2;
    const std::size_t at =
        ((side * map.r.points + r.index + i) * map.phi.points + phi.index + j) * map.absZ.points + z.index + k;
    shift =
        shift + r.weights.at(i) * phi.weights.at(j) * z.weights.at(k) * Vector3{map.dr[at], map.drphi[at], map.dz[at]};
  }
  const double turned = angle + shift.y / radius;
  return {(radius + shift.x) * std::cos(turned), (radius + shift.x) * std::sin(turned), point.z + shift.z};
}

Vector3 trueShift(const DistortionGrid& grid, std::size_t side, Vector3 point) {
  Vector3 shift;
  for (std::size_t corner = 0; corner < 8; ++corner) {
    std::size_t node = grid.hasSides ? side : 0;
    double weight = 1;
    const auto along = [&](const DistortionGrid::Axis& axis, double value, bool upper) {
      const double last = axis.points - 1.0;
      const double steps = last > 0 ? std::clamp((value - axis.first) / axis.step, 0.0, last) : 0;
      const double below = std::floor(steps);
      node = node * axis.points + static_cast<std::size_t>(upper ? std::ceil(steps) : below);
      weight *= upper ? steps - below : 1 - (steps - below);
    };
    along(grid.x, point.x, (corner & 4U) != 0);
    along(grid.y, point.y, (corner & 2U) != 0);
    along(grid.z, point.z, (corner & 1U) != 0);
    shift = shift + weight * grid.shifts[node];
  }
  return shift;
}

FieldMap exampleFieldMap(const Detector& detector, double bz) {
  const Extent extent = extentOf(detector);
  FieldMap map{.r = {0, extent.radius, 41}, .z = {-extent.halfLength, extent.halfLength, 81}};
  // The lowest order beyond a uniform field that has neither divergence nor curl.
  const double fall = 0.03 * bz / (extent.halfLength * extent.halfLength);
  for (const double r : gridOf(map.r)) {
    for (const double z : gridOf(map.z)) {
      map.br.push_back(static_cast<f32>(fall * r * z));
      map.bz.push_back(static_cast<f32>(bz - fall * (z * z - r * r / 2)));
    }
  }
  return map;
}

DistortionMap exampleDistortionMap(const Detector& detector, double size) {
  const Extent extent = extentOf(detector);
  constexpr f32 pi = std::numbers::pi_v<f32>;
  DistortionMap map{.r = {0, extent.radius, 33}, .phi = {-pi, pi, 37}, .absZ = {0, extent.halfLength, 17}};
  for (const double side : {1.0, -1.0}) {
    for (const double r : gridOf(map.r)) {
      for (const double phi : gridOf(map.phi)) {
        for (const double absZ : gridOf(map.absZ)) {
          const double amplitude = size * (1 - absZ / extent.halfLength);
          const double radial = std::cos(pi * r / extent.radius);
          map.dr.push_back(static_cast<f32>(amplitude * radial * (0.8 + 0.2 * std::cos(phi + side))));
          map.drphi.push_back(static_cast<f32>(amplitude * (0.4 * radial + 0.2 * std::sin(2 * phi))));
          map.dz.push_back(static_cast<f32>(side * amplitude * 0.3 * std::sin(pi * absZ / extent.halfLength)));
        }
      }
    }
  }
  return map;
}

}  // namespace driftline
