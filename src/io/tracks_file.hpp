// Tracks files; docs/files.md gives their layout.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "event/flood.hpp"
#include "event/global_tracks.hpp"
#include "event/residual.hpp"
#include "event/track.hpp"
#include "io/input.hpp"
#include "support/counts.hpp"
#include "support/files.hpp"

namespace driftline {

constexpr std::string_view tracksFormat = "driftline-tracks";

struct TrackTable {
  std::vector<Track> tracks;
  std::vector<u32> hitOffset;  ///< one more than there are tracks
  std::vector<u32> hits;
  std::vector<u32> archiveHits;
  std::vector<Collision> collisions;
  GlobalTracks matches;  ///< written if matching was asked for; not read
};

/// The same without copies.
struct TrackTableView {
  const std::vector<Track>& tracks;
  const std::vector<u32>& hitOffset;
  const std::vector<u32>& hits;
  const std::vector<u32>& archiveHits;
  const std::vector<Collision>& collisions;
  const GlobalTracks& matches;
};

struct TracksFileOptions {
  std::string settings;  ///< as TOML
  bool withArchiveHits = false;
  bool withClusters = false;
  const Counts* counts = nullptr;                    ///< written if given
  const std::vector<Residual>* residuals = nullptr;  ///< likewise
  const std::vector<Flood>* floods = nullptr;        ///< likewise
};

/// `table.hits` index the input's frame, and are written as indices of the input's rows. The caller commits the output.
void writeTracks(OutputFile& output, const Input& input, const TrackTableView& table, const TracksFileOptions& options);
void writeTracks(Hdf5Writer& file, const Input& input, const TrackTableView& table, const TracksFileOptions& options);

TrackTable readTracks(const std::string& path);

// The parts of writeTracks, for a file that is written in pieces.

void writeTracksHeader(Hdf5Writer& file, const Frame& frame, const std::string& settings);

/// All of /tracks but the two lists of hits, and /collisions. `events` has each track's index into the frame's.
void writeTrackRows(Hdf5Writer& file, const Frame& frame, const TrackTableView& table, const std::vector<u32>& events);

void writeCounts(Hdf5Writer& file, const Counts& counts);
void writeResiduals(Hdf5Writer& file, const Detector& detector, const std::vector<Residual>& residuals,
                    const std::vector<u32>& tableRow);

}  // namespace driftline
