#include "io/global_datasets.hpp"

#include <functional>

#include "detector/identifier_text.hpp"

namespace driftline {
namespace {

/// Writes one dataset for each member of a list of records.
template <class Record>
struct ColumnWriter {
  Hdf5Writer& file;
  std::string group;
  const std::vector<Record>& records;

  template <class Get>
  void operator()(const char* name, Get get) const {
    using Member = std::remove_cvref_t<std::invoke_result_t<Get, const Record&>>;
    std::vector<std::remove_extent_t<Member>> values;
    Shape shape{records.size()};
    if constexpr (std::is_array_v<Member>) shape.push_back(std::extent_v<Member>);
    for (const Record& record : records) {
      const Member& member = std::invoke(get, record);
      if constexpr (std::is_array_v<Member>) {
        values.insert(values.end(), std::begin(member), std::end(member));
      } else {
        values.push_back(member);
      }
    }
    file.write(group + name, values, shape);
  }
};

constexpr auto t0InBins = [](const auto& record) { return static_cast<double>(record.t0) / instantsPerBin; };

void writeStates(Hdf5Writer& file, const std::vector<GlobalTrack>& tracks) {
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

void writeVertices(Hdf5Writer& file, const std::vector<Vertex>& vertices) {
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

void writeGlobalTracks(Hdf5Writer& file, const GlobalTracks& matches, std::size_t layers) {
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
