// How a stream's clusters become symbols, and symbols clusters. docs/archive-format.md says the same in words, and any
// change here is a new format.
#pragma once

#include "entropy/number_code.hpp"
#include "stages/compress/path_filter.hpp"
#include "stages/compress/precision.hpp"
#include "stages/compress/row_geometry.hpp"

namespace driftline {

/// Each cluster is one symbol of each field, in this order.
enum Field : u32 {
  linkField,
  flagsField,
  qTotField,
  padField,
  timeField,
  sigmaPadField,
  sigmaTimeField,
  qMaxField,
  fieldCount
};

/// Row 16, flags 8, total charge 13, pad 32, time 32, widths 16 and peak charge 32 bits.
constexpr u32 maxPlainWordsPerCluster = 10;

// A link symbol below `firstHeadLink` is a follower's step in rows. From there it is `place * chainKinds + kind`.
constexpr u32 firstHeadLink = maxRowStep + 1;
constexpr u32 besideLastHead = 0;   ///< in the last head's row, later, and near its pad
constexpr u32 besideOlderHead = 1;  ///< likewise, but near the pad of the head before that
constexpr u32 laterInRow = 2;
constexpr u32 anywhereInRow = 3;
constexpr u32 inNextRow = 4;
constexpr u32 inAnyRow = 5;

struct ModelInputs {
  Span<const CodecRow> rows;
  Span<const FilterGains> gains;
  bool truncated;
};

template <class F>
class ClusterModel {
 public:
  using U = IndexOf<F>;
  using I = IntOf<F>;
  using Mask = MaskOf<F>;

  DL_FN explicit ClusterModel(ModelInputs inputs) : inputs_(inputs) {}

  /// The link symbol that a writer gives a head. A stream starts afresh, so its first cluster must be one.
  DL_FN U headLink(const ClusterLanes<F>& cluster, U kind, bool differences) const {
    const auto near = [&](U pad) DL_LAMBDA { return abs(asSigned(cluster.pad - pad)) < 256; };
    U place = select(near(headPad_), U(besideLastHead), select(near(olderHeadPad_), U(besideOlderHead), U(laterInRow)));
    place = select(cluster.time >= headTime_ && Mask(differences), place, U(anywhereInRow));
    place = select(cluster.row == headRow_, place, select(cluster.row == headRow_ + 1U, U(inNextRow), U(inAnyRow)));
    return place * chainKinds + kind + firstHeadLink;
  }
  DL_FN U followerLink(const ClusterLanes<F>& cluster) const { return cluster.row - row_; }

  /// Writers pass the cluster and its link, readers anything. What a reader gets back is checked by `isValid`.
  template <class Coder>
  DL_FN ClusterLanes<F> code(Coder& coder, U link, ClusterLanes<F> cluster) {
    const Step step = codeLink(coder, link, cluster);
    const Shape shape = codeFlagsAndCharge(coder, step, cluster);
    const I meanGain = codePosition(coder, step, shape, cluster);
    codeWidths(coder, shape, cluster);
    codePeak(coder, cluster);

    const auto follow = [&](I& mean, U value) DL_LAMBDA {
      mean += (asSigned(value) * 16 - mean) * select(step.head, I(256), meanGain) >> 8;
    };
    follow(meanCharge_, shape.chargeLevel);
    follow(meanSigmaPad_, cluster.sigmaPad);
    follow(meanSigmaTime_, cluster.sigmaTime);
    lastCharge_ = shape.chargeLevel;
    lastFlags_ = cluster.flags;
    splitHistory_ =
        select(step.head, U(0U), splitHistory_ * 3U >> 2U) + select((cluster.flags & 3U) != 0U, U(16U), U(0U));
    valid_ = cluster.row == row_ && (cluster.pad >> 6U) < step.pads && cluster.qMax <= 0xFFFFU &&
             cluster.qTot <= 0xFFFFU && cluster.sigmaPad <= 0xFFU && cluster.sigmaTime <= 0xFFU;
    return cluster;
  }

  DL_FN Mask isValid() const { return valid_; }
  DL_FN U kind() const { return kind_; }
  DL_FN Mask wasHead() const { return length_ == 1U; }

 private:
  struct Step {
    Mask head;
    U place;
    U situation;  ///< 0 to 15: a head's place, or a follower's kind and age
    I distance;
    I padWidth, centre;
    U pads, rowsAfter;
    I expectedPad;
  };

  struct Shape {
    Mask padCentred, timeCentred;
    U chargeLevel;
    U situation;
  };

  static DL_FN U bit(Mask mask) { return select(mask, U(1U), U(0U)); }
  static DL_FN U within(I value, i32 highest) { return asUnsigned(clamp(value, I(0), I(highest))); }

  /// Puts `bits` bits of `digit` below those of `context`.
  static DL_FN U then(U context, U digit, u32 bits) { return (context << bits) | digit; }

  template <class Coder>
  DL_FN Step codeLink(Coder& coder, U link, ClusterLanes<F>& cluster) {
    U context = then(kind_, min(length_, U(3U)) + bit(length_ > 5U) + bit(length_ > 11U) + bit(length_ > 31U), 3);
    context = then(then(context, ending_, 2), lastPlace_, 2);
    context =
        then(context, select(kind_ == singleChain, gapClass() >> 1U, within(abs(path_.across.slope) >> 15, 7)), 3);
    context = then(then(context, bit((lastFlags_ & 3U) != 0U), 1), within((meanCharge_ - 352) >> 7, 3), 2);
    link = coder.symbol(linkField, context, link);

    Step step;
    step.head = link >= firstHeadLink;
    step.place = min((link - firstHeadLink) >> 2U, U(inAnyRow));
    const Mask anyRow = step.head && step.place == inAnyRow;
    U row = select(step.head, headRow_ + bit(step.place == inNextRow), row_ + link);
    if (any(anyRow)) row = select(anyRow, coder.bits(select(anyRow, cluster.row, U(0U)), bit(anyRow) * 16U), row);
    cluster.row = row;
    row_ = min(row, U(inputs_.rows.size() - 1U));
    kind_ = select(step.head, link & 3U, kind_);
    length_ = select(step.head, U(1U), length_ + 1U);
    lastPlace_ = select(step.head, min(step.place, U(2U)), select(link > 1U, U(3U), lastPlace_ & 0U));

    const FourWords<F> geometry = gatherWords(inputs_.rows, row_);
    step.distance = select(link == 0U, I(512), clamp(asSigned(geometry.word0) - position_, I(4), I(1023)));
    position_ = asSigned(geometry.word0);
    step.padWidth = asSigned(geometry.word1);
    step.centre = asSigned(geometry.word2);
    step.pads = geometry.word3 & 0xFFFFU;
    step.rowsAfter = geometry.word3 >> 24U;

    path_.advance(step.distance);
    const I followed = step.centre + divide(path_.across.value * 64, step.padWidth);
    const U beside = select(step.place == besideLastHead, headPad_, olderHeadPad_);
    step.expectedPad = clamp(select(step.head, asSigned(beside), followed), I(0), asSigned(step.pads - 1U) * 64);

    const U age = min(length_ - 2U, U(2U)) + bit(length_ > 7U);
    step.situation = select(step.head, min(step.place, U(3U)), kind_ * 4U + age);
    return step;
  }

  /// The usual distance in time between heads, in half octaves from one bin.
  DL_FN U gapClass() const { return within((headGap_ >> 4) - 10, 15); }

  template <class Coder>
  DL_FN Shape codeFlagsAndCharge(Coder& coder, const Step& step, ClusterLanes<F>& cluster) const {
    const Mask single = (cluster.flags & flagSingle) != 0U;
    const U known = cluster.flags | (bit(single && cluster.sigmaPad == 0U && (cluster.pad & 63U) == 0U) << 4U) |
                    (bit(single && cluster.sigmaTime == 0U && (cluster.time & 63U) == 0U) << 5U);
    const I toEdge = min(step.expectedPad, asSigned(step.pads - 1U) * 64 - step.expectedPad);
    const U edge = select(step.head && step.place >= laterInRow, U(3U),
                          bit(toEdge < 80) + bit(toEdge < 112) * 1U + bit(toEdge >= 112 && toEdge < 192) * 3U);
    const U group = select(step.head, bit(step.place < laterInRow), (step.situation >> 2U) * 2U + bit(length_ > 4U));
    U context = then(then(edge, group, 3), lastFlags_ & 3U, 2);
    context = then(then(context, within((meanSigmaPad_ - 160) >> 6, 3), 2), min(splitHistory_ >> 3U, U(3U)), 2);
    context = then(context, within((meanCharge_ - 352) >> 7, 3), 2);
    const auto coded = codeSymbolOrByte(coder, flagsField, context, select(cluster.flags < 16U, known, U(escapeSymbol)),
                                        cluster.flags);
    const Mask escaped = coded.symbol == escapeSymbol;
    cluster.flags = select(escaped, coded.byte, coded.symbol & 15U);

    Shape shape;
    shape.situation = group;
    shape.padCentred = !escaped && (coded.symbol & 16U) != 0U;
    shape.timeCentred = !escaped && (coded.symbol & 32U) != 0U;

    const U type = select((cluster.flags & flagSingle) != 0U, U(3U),
                          min((cluster.flags & 1U) + (cluster.flags >> 1U & 1U), U(2U)));
    const U mean = within((meanCharge_ - 256) >> 4, 47);
    const U meanClass = min(mean, (mean >> 1U) + 8U);
    context = then(then(then(type, group >> 1U, 2), meanClass >> 1U, 4), group & 1U, 1);
    context =
        then(then(context, within((asSigned(lastCharge_) * 16 - meanCharge_ + 128) >> 6, 3), 2), meanClass & 1U, 1);
    context = then(context, bit((cluster.flags & flagEdge) != 0U), 1);
    if (inputs_.truncated) {
      shape.chargeLevel =
          codeNumber<F>(coder, qTotField, context, {false, 5U, 1U}, levelOf(cluster.qTot, chargePrecision));
      if constexpr (Coder::reads) cluster.qTot = totalChargeAt(shape.chargeLevel);
    } else {
      cluster.qTot = codeNumber<F>(coder, qTotField, context, {false, 2U, 0U}, cluster.qTot);
      shape.chargeLevel = levelOf(cluster.qTot, chargePrecision);
    }
    return shape;
  }

  /// Returns the gain for running means.
  template <class Coder>
  DL_FN I codePosition(Coder& coder, const Step& step, const Shape& shape, ClusterLanes<F>& cluster) {
    const U charge = within((asSigned(shape.chargeLevel) * 16 - meanCharge_ + 224) >> 6, 7);
    const auto contextFor = [&](Mask centred, U ofHead, I spread, U split) DL_LAMBDA {
      const U scale = within(asSigned(binOf(asUnsigned(spread), U(2U))) - 21, 15);
      const U context = then(then(then(step.situation, bit(centred), 1), scale >> 1U, 3), split, 2);
      return select(step.head, then(then(then(step.situation, bit(centred), 1), ofHead, 6), kind_, 2),
                    then(context, charge, 3));
    };
    const auto coarseBits = [&](Mask centred, U bits)
                                DL_LAMBDA { return select(centred, max(bits, U(6U)) - 6U, bits); };
    const U split = cluster.flags & 3U;
    const U edge = bit((cluster.flags & flagEdge) != 0U);
    const U youth = select(length_ <= 2U, U(3U), select(length_ == 3U, U(2U), U(1U)));

    // A head that is beside no other has its pad coded from the row's start.
    const Mask freePad = step.head && step.place >= laterInRow;
    const U padBits = max(bitWidth(step.pads * 64U - 1U), U(6U)) - 6U;
    const U padShift = bit(shape.padCentred) * 6U;
    const U padBase = select(freePad, U(0U), (asUnsigned(step.expectedPad) + (padShift * 16U / 3U)) >> padShift);
    const U ofHeadPad = then(edge, select(freePad, ((step.pads * 64U - 1U) >> padBits) & 31U, split), 5);
    const NumberShape<F> padShape{
        !freePad, select(freePad, U(5U), U(2U)),
        coarseBits(shape.padCentred, select(freePad, padBits, select(step.head, U(3U), youth)))};
    const U padContext = contextFor(shape.padCentred, ofHeadPad, path_.across.spread,
                                    select(edge != 0U, U(3U), select(split == 3U, U(1U), split)));
    cluster.pad = (padBase + codeNumber<F>(coder, padField, padContext, padShape, (cluster.pad >> padShift) - padBase))
                  << padShift;
    const I padResidual = asSigned(cluster.pad & 0xFFFFU) - step.expectedPad;

    const I expectedStep = path_.time.value >> 5;
    const U expectedTime =
        time_ + asUnsigned(expectedStep + select(length_ > 4U, path_.timeShiftFor(padResidual), I(0)));
    const U timeShift = bit(shape.timeCentred) * 6U;
    const U timeBase =
        select(step.head, select(step.place <= laterInRow, headTime_, U(0U)), expectedTime + (timeShift * 16U / 3U)) >>
        timeShift;
    const NumberShape<F> timeShape{
        !step.head, select(step.head, U(1U), U(2U)),
        coarseBits(shape.timeCentred,
                   select(step.head, U(0U), youth + bit(kind_ == columnChain && length_ <= 2U) * 2U))};
    const U padSurprise = bit(abs(padResidual) * 10 > path_.across.spread);
    const U timeContext = contextFor(shape.timeCentred, then(gapClass(), split, 2), path_.time.spread,
                                     select(split >= 2U, 2U + padSurprise, padSurprise));
    const U timeCode = codeNumber<F>(coder, timeField, timeContext, timeShape, (cluster.time >> timeShift) - timeBase);
    cluster.time = (timeBase + timeCode) << timeShift;

    const I timeStep = limited(asSigned(cluster.time - time_), 18);
    const I inverseDistance = divide(I(4096), step.distance);
    const I trust = select(split != 0U || edge != 0U, I(8), I(18));
    const I longest = select(kind_ == trackChain, I(48), select(kind_ == curlChain, I(16), I(12)));
    const I meanGain =
        path_.across.update(padResidual, step.padWidth, inverseDistance, trust, longest, inputs_.gains, kind_);
    path_.time.update(timeStep - expectedStep, I(2048), inverseDistance, trust, longest, inputs_.gains,
                      kind_ + chainKinds);
    path_.time.value -= timeStep * 32;
    path_.across.startWhere(step.head, (asSigned(cluster.pad & 0xFFFFU) - step.centre) * step.padWidth >> 6);
    path_.time.startWhere(step.head, I(0));
    time_ = cluster.time;

    const I gap = asSigned(binOf(cluster.time - headTime_, U(1U))) * 16;
    headGap_ += select(step.head && step.place <= laterInRow, (gap - headGap_) * 96 >> 8, I(0));
    olderHeadPad_ = select(step.head && step.place != besideLastHead, headPad_, olderHeadPad_);
    headPad_ = select(step.head, cluster.pad & 0xFFFFU, headPad_);
    headTime_ = select(step.head, cluster.time, headTime_);
    headRow_ = select(step.head, row_, headRow_);

    const I nextPad = asSigned(cluster.pad & 0xFFFFU) + (path_.across.slope >> 9);
    const I room = min(nextPad, asSigned(step.pads - 1U) * 64 - nextPad);
    ending_ = select(step.rowsAfter == 0U, U(3U), bit(room < 16) + bit(room < 96));
    return meanGain;
  }

  /// From the middle of its pad or bin, 0 to 32.
  static DL_FN U offCentre(U position) { return asUnsigned(abs(asSigned((position + 32U) & 63U) - 32)); }

  template <class Coder>
  DL_FN U codeWidth(Coder& coder, u32 field, U context, U width) const {
    const U symbol = inputs_.truncated ? levelOf(width, widthPrecision) : min(width, U(escapeSymbol));
    const auto coded = codeSymbolOrByte(coder, field, context, symbol, width);
    if constexpr (!Coder::reads) return width;
    return inputs_.truncated ? widthAt(coded.symbol) : select(coded.symbol == escapeSymbol, coded.byte, coded.symbol);
  }

  // A centre between two samples needs charge on both, and a weak cluster has lost its tails to the threshold.
  template <class Coder>
  DL_FN void codeWidths(Coder& coder, const Shape& shape, ClusterLanes<F>& cluster) const {
    const U charge = within((asSigned(shape.chargeLevel) - 18) >> 2, 7);
    const Mask single = (cluster.flags & flagSingle) != 0U;
    const auto contextFor = [&](Mask centred, U off, U split, I mean, U extra) DL_LAMBDA {
      const U usual = select(shape.situation == 0U, U(4U), within(mean >> 5, 7));
      U context = then(then(select(centred, U(3U), select(single, U(2U), split)), off >> 3U, 2), charge >> 1U, 2);
      context = then(then(then(context, usual >> 1U, 2), off >> 2U & 1U, 1), charge & 1U, 1);
      return then(then(context, usual & 1U, 1), extra, 2);
    };
    const U offPad = min(offCentre(cluster.pad), U(31U));
    cluster.sigmaPad = codeWidth(
        coder, sigmaPadField,
        contextFor(shape.padCentred, offPad, cluster.flags & 1U, meanSigmaPad_ - 176, offPad & 3U), cluster.sigmaPad);
    const U wider = within((asSigned(cluster.sigmaPad) * 16 - meanSigmaPad_ + 128) >> 6, 3);
    cluster.sigmaTime = codeWidth(coder, sigmaTimeField,
                                  contextFor(shape.timeCentred, ((cluster.time + 32U) & 63U) >> 1U,
                                             cluster.flags >> 1U & 1U, meanSigmaTime_ - 240, wider),
                                  cluster.sigmaTime);
  }

  /// The share of the charge, in 1/256, that the middle sample has along one axis. For three samples it is one less the
  /// second moment; for more, it falls with the width.
  static DL_FN U middleShare(U width, U position) {
    const I sigma = asSigned(min(width, U(63U)));
    const I off = asSigned(offCentre(position));
    return asUnsigned(max(256 - ((4 * sigma * sigma + off * off) >> 4), 195 - (sigma * 44 >> 4)));
  }

  template <class Coder>
  DL_FN void codePeak(Coder& coder, ClusterLanes<F>& cluster) const {
    const U padShare = middleShare(cluster.sigmaPad, cluster.pad);
    const U timeShare = middleShare(cluster.sigmaTime, cluster.time);
    const U expected = min(cluster.qTot, U(0xFFFFU)) * (padShare * timeShare >> 4U) >> 8U;  // in 1/16
    const U whole = (expected + 8U) >> 4U;
    const U size = within(asSigned(binOf(whole, U(1U))) - 4, 15);
    const U padClass = within((asSigned(padShare) - 88) >> 4, 7);
    const U timeClass = within((asSigned(timeShare) - 80) >> 4, 7);
    U context = then(then(size >> 1U, padClass >> 1U, 2), timeClass >> 1U, 2);
    if (inputs_.truncated) {
      const U fine = binOf(expected, U(chargePrecision + 2));
      const U level = levelOf(whole, chargePrecision);
      context = then(then(then(context, bit((cluster.flags & 3U) != 0U), 1), padClass & 1U, 1), timeClass & 1U, 1);
      context = then(then(context, fine & 3U, 2), bit(offCentre(cluster.time) > 16U), 1);
      const U coded = level + codeNumber<F>(coder, qMaxField, context, {true, 3U, 0U},
                                            levelOf(cluster.qMax, chargePrecision) - level);
      if constexpr (Coder::reads) cluster.qMax = peakChargeAt(coded & 127U);
    } else {
      context = then(then(context, size & 1U, 1), bit((cluster.flags & 3U) != 0U), 1);
      context = then(then(context, padClass & 1U, 1), timeClass & 1U, 1);
      context = then(then(context, bit(offCentre(cluster.time) > 16U), 1), bit(offCentre(cluster.pad) > 16U), 1);
      const U plainBits = max(bitWidth(whole), U(6U)) - 6U;
      cluster.qMax = whole + codeNumber<F>(coder, qMaxField, context, {true, 3U, plainBits}, cluster.qMax - whole);
    }
  }

  ModelInputs inputs_;
  PathFilter<F> path_;

  // The chain so far.
  U kind_ = singleChain;
  U length_ = 0U;
  U row_ = 0U;
  U time_ = 0U;
  I position_ = 0;
  U ending_ = 0U;  ///< how near the module's border its next cluster would lie
  U lastPlace_ = 0U;
  U lastFlags_ = 0U;
  U lastCharge_ = 0U;
  U splitHistory_ = 0U;
  I meanCharge_ = 0;  ///< these three in sixteenths
  I meanSigmaPad_ = 0;
  I meanSigmaTime_ = 0;

  // The heads so far.
  U headRow_ = 0U;
  U headTime_ = 0U;
  U headPad_ = 0U;
  U olderHeadPad_ = 0U;
  I headGap_ = 256;

  Mask valid_ = true;
};

}  // namespace driftline
