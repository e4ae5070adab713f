#pragma once

#include <cmath>
#include <numbers>
#include <optional>
#include <random>

#include "detector/detector.hpp"

namespace driftline {

/// One of many independent streams. Each particle and each row has its own, so that a change to one leaves the others
/// as they were.
class Random {
 public:
  enum class Use : u8 { events, particle, noise, row, order, layers, digits, triggers };

  Random(u32 seed, Use use, u32 index = 0) : engine_(u64{seed} << 32 | u64{static_cast<u8>(use)} << 28 | index) {}

  /// In [0, 1).
  double uniform() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
  double uniform(double lowest, double highest) { return lowest + (highest - lowest) * uniform(); }
  double angle() { return uniform(0, 2 * std::numbers::pi); }
  bool chance(double probability) { return uniform() < probability; }
  i32 sign() { return chance(0.5) ? 1 : -1; }
  double normal(double sigma) { return sigma * normal_(engine_); }
  double exponential(double mean) { return -mean * std::log(1 - uniform()); }

  /// With the mean `shape`.
  double gamma(double shape) { return std::gamma_distribution<double>(shape)(engine_); }

  u64 poisson(double mean) { return mean > 0 ? std::poisson_distribution<u64>(mean)(engine_) : 0; }

  Vector3 direction() {
    const double z = uniform(-1, 1);
    const double phi = angle();
    return {std::sqrt(1 - z * z) * std::cos(phi), std::sqrt(1 - z * z) * std::sin(phi), z};
  }

  std::mt19937_64& engine() { return engine_; }

 private:
  std::mt19937_64 engine_;
  std::normal_distribution<double> normal_;
};

/// Hands out the streams of a frame, or of one event among many. Such an event has a single stream, since starting one
/// for each of its rows would cost more than the rest of the work.
class RandomStreams {
 public:
  explicit RandomStreams(u32 seed, std::optional<u32> event = std::nullopt)
      : seed_(seed), single_(event.has_value()), current_(seed, Random::Use::events, event.value_or(0)) {}

  /// Valid until the next call.
  Random& of(Random::Use use, u32 index = 0) {
    if (!single_) current_ = Random(seed_, use, index);
    return current_;
  }

 private:
  u32 seed_;
  bool single_;
  Random current_;
};

}  // namespace driftline
