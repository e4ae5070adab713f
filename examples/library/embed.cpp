// Reconstructs space points that lie in the caller's own buffers, follows the tracks to a plane, and restores the
// archive. The argument, if any, names the back end.
#include <cmath>
#include <cstdint>
#include <driftline/driftline.hpp>
#include <iostream>
#include <vector>

namespace {

constexpr int particles = 3;

struct Points {
  std::vector<float> x, y, z;
};

/// Straight tracks from the origin through sector 0 of STAR's TPC, which lies along x.
Points measure() {
  Points points;
  for (int particle = 0; particle < particles; ++particle) {
    const double phi = 0.05 * (particle - 1);
    for (int row = 0; row < 32; ++row) {
      const double radius = (127.195 + 2 * row) / std::cos(phi);
      points.x.push_back(static_cast<float>(radius * std::cos(phi)));
      points.y.push_back(static_cast<float>(radius * std::sin(phi)));
      points.z.push_back(static_cast<float>(radius * 0.2 * (particle + 1)));
    }
  }
  return points;
}

}  // namespace

int main(int count, char** arguments) try {
  driftline::Engine engine(count > 1 ? arguments[1] : "auto");
  const auto options = driftline::Options().detector("star").bz(0).archive();

  const Points points = measure();
  driftline::Data input;
  input.add("x", points.x).add("y", points.y).add("z", points.z);
  const driftline::Data result = engine.reconstruct(input, options);
  for (const std::string& warning : engine.warnings()) std::cerr << "warning: " << warning << '\n';

  const driftline::Data onPlane = driftline::extrapolateToPlane(result, {250, 0, 0}, {1, 0, 0});
  const auto reached = onPlane.get<std::uint8_t>("reached");
  const auto position = onPlane.get<double>("position");
  int arrived = 0;
  for (std::size_t track = 0; track < reached.rows; ++track) {
    if (reached[track] == 0) continue;
    std::cout << "track " << track << " meets x = 250 at y = " << position(track, 1) << ", z = " << position(track, 2)
              << '\n';
    ++arrived;
  }

  const auto archive = result.get<std::uint8_t>("archive");
  const std::size_t restored = engine.decompress(archive.data, archive.size()).get<std::uint8_t>("clusters/row").rows;
  std::cout << restored << " clusters restored from " << archive.size() << " bytes, on " << engine.backend() << '\n';
  return arrived == particles && restored == points.x.size() ? 0 : 1;
} catch (const driftline::Error& error) {
  std::cerr << "embed: " << error.what() << '\n';
  return 1;
}
