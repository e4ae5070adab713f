// What `reco` says about its work: a summary for people, and JSON for scripts.
#pragma once

#include <string>

#include "chain/reconstruction.hpp"
#include "io/input.hpp"

namespace driftline {

struct RecoReport {
  const Input& input;
  const Settings& settings;
  const Queue& queue;
  const Reconstruction& result;
  std::string inputPath, tracksPath, archivePath;  ///< an output's is empty if it was not asked for
};

std::string statsJson(const RecoReport& report);
void printSummary(const RecoReport& report);

/// Warns of masked pads and of samples moved out of the frame. Throws Error if most pads with digits are masked.
void checkLostDigits(const std::string& inputPath, const Reconstruction& result);

}  // namespace driftline
