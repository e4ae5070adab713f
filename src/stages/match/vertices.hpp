#pragma once

#include "compute/queue.hpp"
#include "stages/match/beam_point.hpp"
#include "stages/match/flight.hpp"

namespace driftline {

/// Finds and fits the primary vertices, in order of time, and notes each point's. `cellZ` is a few times the error in z
/// of a good track.
Buffer<Vertex> findVertices(Queue& queue, const Surroundings& around, bool continuous, f32 cellZ, u32 minTracks,
                            Span<BeamPoint> points);

/// Sharpens the vertices' times by the flights, and gives each track its vertex, that time and its speed.
void timeFlights(Queue& queue, const Surroundings& around, bool continuous, Span<const BeamPoint> points,
                 Span<const Flight> flights, Span<Vertex> vertices, Span<GlobalTrack> tracks);

}  // namespace driftline
