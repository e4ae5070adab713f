#pragma once

#include <array>
#include <optional>
#include <vector>

#include "simulation/particle.hpp"

namespace driftline {

struct TrueState {
  Vector3 position, momentum;
};

struct TrueParticle {
  Particle birth;
  i32 charge = 0;
  std::optional<TrueState> entry;  ///< where it first lies over a pad row, if it ever does
  u32 event = 0;                   ///< an index into the frame's events, if it has any
};

struct Truth {
  std::vector<TrueParticle> particles;
  std::vector<std::array<i32, 2>> clusterParticles;  ///< for each cluster, its two main particles or -1
  std::vector<i32> layerHitParticles;
  std::vector<i32> digitParticles;  ///< for each digit, the particle that gave most of its charge, or -1
};

}  // namespace driftline
