#include "io/global_datasets.hpp"

#include "detector/identifier_text.hpp"
#include "io/datasets/column_writer.hpp"

namespace driftline {
namespace {

constexpr auto t0InBins = [](const auto& record) { return static_cast<double>(record.t0) / instantsPerBin; };

void writeStates(DatasetWriter& file, const std::vector<GlobalTrack>& tracks) {
  std::vector<PlaneState> states(tracks.size());
  for (std::size_t i = 0; i < tracks.size(); ++i) states[i] = tracks[i].atBeam;
  const ColumnWriter<PlaneState> column{file, "/global/", states};
  column("alpha", &PlaneState::alpha);
  column("x", &PlaneState::x);
  column("y", &PlaneState::y);
  column("z", &PlaneState::z);
  column("sin_phi", &PlaneState::sinPhi);
  column("tan_lambda", &PlaneState::tanLambda);
  column("q_over_pt", &PlaneState::qOverPt);
  column("cov", &PlaneState::covariance);
}

void writeVertices(DatasetWriter& file, const std::vector<Vertex>& vertices) {
  const ColumnWriter<Vertex> column{file, "/vertices/", vertices};
  column("t0", t0InBins);
  column("t0_error", &Vertex::t0Error);
  column("x", &Vertex::x);
  column("y", &Vertex::y);
  column("z", &Vertex::z);
  column("x_error", &Vertex::xError);
  column("y_error", &Vertex::yError);
  column("z_error", &Vertex::zError);
  column("tracks", &Vertex::tracks);
}

}  // namespace

void writeGlobalTracks(DatasetWriter& file, const GlobalTracks& matches, std::size_t layers) {
  const ColumnWriter<GlobalTrack> column{file, "/global/", matches.tracks};
  column("track", [](const GlobalTrack& track) { return track.id.index(); });
  column("id", [](const GlobalTrack& track) { return track.id.bits(); });
  column("t0", t0InBins);
  column("t0_error", &GlobalTrack::t0Error);
  column("vertex", [](const GlobalTrack& track) { return static_cast<i32>(track.vertex); });
  column("chi2", &GlobalTrack::chi2);
  column("mass", &GlobalTrack::mass);
  column("length", &GlobalTrack::length);
  column("flight_ns", &GlobalTrack::flightNs);
  column("beta", &GlobalTrack::beta);
  column("n_sigma", &GlobalTrack::sigmas);
  writeStates(file, matches.tracks);
  file.write("/global/layer_hits", std::vector<i32>(matches.layerHits.begin(), matches.layerHits.end()),
             {matches.tracks.size(), layers});
  file.setAttribute("sources", formatMask(matches.sources));
  writeVertices(file, matches.vertices);
}

}  // namespace driftline
