// Identifiers of detectors and of global tracks, for host code and kernels. The numbers are those that ALICE uses.
#pragma once

#include "portable/bit_set.hpp"
#include "portable/table.hpp"

namespace driftline {

enum class DetectorId : u8 { its, tpc, trd, tof, phs, cpv, emc, hmp, mft, mch, mid, zdc, ft0, fv0, fdd, tst, ctp, foc };
constexpr u32 detectorCount = 18;

/// What a track was made from: a single detector, or a combination.
enum class TrackSource : u8 {
  its,
  tpc,
  trd,
  tof,
  phs,
  cpv,
  emc,
  hmp,
  mft,
  mch,
  mid,
  zdc,
  ft0,
  fv0,
  fdd,
  itsTpc,
  tpcTof,
  tpcTrd,
  mftMch,
  itsTpcTrd,
  itsTpcTof,
  tpcTrdTof,
  mftMchMid,
  itsTpcTrdTof,
  itsAfterburner,
  ctp,
  mchMid
};
constexpr u32 sourceCount = 27;

using DetectorMask = BitSet<detectorCount>;
using SourceMask = BitSet<sourceCount>;

DL_TABLE ConstantTable<DetectorMask, sourceCount> detectorsBySource{
    DetectorMask::of(DetectorId::its),
    DetectorMask::of(DetectorId::tpc),
    DetectorMask::of(DetectorId::trd),
    DetectorMask::of(DetectorId::tof),
    DetectorMask::of(DetectorId::phs),
    DetectorMask::of(DetectorId::cpv),
    DetectorMask::of(DetectorId::emc),
    DetectorMask::of(DetectorId::hmp),
    DetectorMask::of(DetectorId::mft),
    DetectorMask::of(DetectorId::mch),
    DetectorMask::of(DetectorId::mid),
    DetectorMask::of(DetectorId::zdc),
    DetectorMask::of(DetectorId::ft0),
    DetectorMask::of(DetectorId::fv0),
    DetectorMask::of(DetectorId::fdd),
    DetectorMask::of(DetectorId::its, DetectorId::tpc),
    DetectorMask::of(DetectorId::tpc, DetectorId::tof),
    DetectorMask::of(DetectorId::tpc, DetectorId::trd),
    DetectorMask::of(DetectorId::mft, DetectorId::mch),
    DetectorMask::of(DetectorId::its, DetectorId::tpc, DetectorId::trd),
    DetectorMask::of(DetectorId::its, DetectorId::tpc, DetectorId::tof),
    DetectorMask::of(DetectorId::tpc, DetectorId::trd, DetectorId::tof),
    DetectorMask::of(DetectorId::mft, DetectorId::mch, DetectorId::mid),
    DetectorMask::of(DetectorId::its, DetectorId::tpc, DetectorId::trd, DetectorId::tof),
    DetectorMask::of(DetectorId::its),
    DetectorMask::of(DetectorId::ctp),
    DetectorMask::of(DetectorId::mch, DetectorId::mid)};

DL_FN constexpr DetectorMask detectorsOf(TrackSource source) { return detectorsBySource[static_cast<u32>(source)]; }

/// The detectors of any of these sources.
DL_FN constexpr DetectorMask detectorsOf(SourceMask sources) {
  DetectorMask detectors;
  for (u32 source = 0; source < sourceCount; ++source) {
    if (sources.contains(source)) detectors = detectors | detectorsBySource[source];
  }
  return detectors;
}

DL_FN constexpr bool includes(DetectorMask detectors, DetectorId detector) {
  return detectors.contains(static_cast<u32>(detector));
}
DL_FN constexpr bool includes(TrackSource source, DetectorId detector) {
  return includes(detectorsOf(source), detector);
}
DL_FN constexpr bool anyIncludes(SourceMask sources, DetectorId detector) {
  return includes(detectorsOf(sources), detector);
}

/// The sources that matching makes.
DL_FN constexpr SourceMask matchedSources() {
  return SourceMask::of(TrackSource::itsTpc, TrackSource::tpcTof, TrackSource::tpcTrd, TrackSource::itsTpcTrd,
                        TrackSource::itsTpcTof, TrackSource::tpcTrdTof, TrackSource::itsTpcTrdTof);
}

/// Of the allowed sources that need no other detectors than these, the first with the most; the TPC if there is none.
DL_FN constexpr TrackSource richestSource(SourceMask allowed, DetectorMask detectors) {
  TrackSource richest = TrackSource::tpc;
  u32 most = 0;
  for (u32 source = 0; source < sourceCount; ++source) {
    const DetectorMask needed = detectorsBySource[source];
    if (!allowed.contains(source) || (needed & detectors) != needed || needed.count() <= most) continue;
    richest = static_cast<TrackSource>(source);
    most = needed.count();
  }
  return richest;
}

/// From the lowest bit up: 25 bits of index, 5 of source and 2 flags.
class GlobalTrackId {
 public:
  static constexpr u32 indexBits = 25;
  static constexpr u32 sourceBits = 5;
  static constexpr u32 indexCount = 1U << indexBits;

  constexpr GlobalTrackId() = default;
  DL_FN constexpr explicit GlobalTrackId(u32 bits) : bits_(bits) {}

  /// The index must be below `indexCount`, which the host checks with requireIdsFor, and the flags below 4.
  DL_FN constexpr GlobalTrackId(u32 index, TrackSource source, u32 flags = 0)
      : bits_(index | static_cast<u32>(source) << indexBits | flags << (indexBits + sourceBits)) {}

  DL_FN constexpr u32 bits() const { return bits_; }
  DL_FN constexpr u32 index() const { return bits_ & (indexCount - 1); }
  DL_FN constexpr TrackSource source() const {
    return static_cast<TrackSource>(bits_ >> indexBits & ((1U << sourceBits) - 1));
  }
  DL_FN constexpr u32 flags() const { return bits_ >> (indexBits + sourceBits); }

 private:
  u32 bits_ = 0;
};

}  // namespace driftline
