// rANS with static tables, one stream a lane.
//
// A *coder* is what a model talks to: `symbol(field, context, symbol)` and `bits(value, count)`. Writers take the value
// and return it; readers ignore it and return what they read. One model therefore serves both directions.
//
// A stream is 16-bit words: its plain bits from the front, and its rANS words, which are read from the back.
#pragma once

#include "portable/atomics.hpp"
#include "portable/integer_lanes.hpp"

namespace driftline {

constexpr u32 alphabetSize = 64;
constexpr u32 probabilityBits = 15;
constexpr u32 probabilityScale = 1U << probabilityBits;
constexpr u32 lowestRansState = 1U << 16;
constexpr u32 contextBits = 13;

/// The tables of all fields. Each table lists where each symbol's share of `probabilityScale` starts.
struct CodeTables {
  Span<const u16> tableOfContext;  ///< indexed by `field << contextBits | context`
  Span<const Thresholds> starts;   ///< with one more at the end, so that a last symbol's successor can be loaded

  template <class U>
  DL_FN U tableFor(u32 field, U context) const {
    return gatherShort(tableOfContext, context + (field << contextBits));
  }

  /// The symbol's start in the low half, and its frequency in the high.
  template <class U>
  DL_FN U share(U table, U symbol) const {
    const Span<const u16> all(starts.data()->at, starts.size() * alphabetSize);
    const U start = gatherShort(all, table * alphabetSize + symbol);
    // After a table's last symbol comes the next table's 0, which equals the scale under the mask.
    const U end = gatherShort(all, table * alphabetSize + symbol + 1U);
    return start | (((end - start) & (probabilityScale - 1U)) << 16U);
  }
};

/// `count` is at most 31.
template <class U>
DL_FN U lowBitsOf(U value, U count) {
  return value & ((U(1U) << count) - 1U);
}

/// Fills histograms, in which each field's contexts are shortened by dropping low bits.
template <class F>
struct SymbolCounter {
  using U = IndexOf<F>;
  static constexpr bool reads = false;

  Span<u32> histograms;
  const u32* firstHistogram;  ///< by field
  const u32* droppedBits;     ///< by field
  MaskOf<F> live;

  DL_FN U symbol(u32 field, U context, U symbol) const {
    const U place = ((context >> droppedBits[field]) + firstHistogram[field]) * alphabetSize + symbol;
    forEachLane(live, [&](u32 lane) DL_LAMBDA { addGlobal(&histograms[laneOf(place, lane)], 1U); });
    return symbol;
  }
  DL_FN U bits(U value, U /*count*/) const { return value; }
};

/// Writers keep the items of neighbouring streams side by side: item i of a stream is at `first + i * interleave`.
template <class F>
constexpr u32 interleaveOf = Lanes<F>::count == 1 ? 32 : Lanes<F>::count;

template <class F>
DL_FN u32 firstInterleaved(u32 stream, u32 itemsPerStream) {
  return stream / interleaveOf<F> * interleaveOf<F> * itemsPerStream + stream % interleaveOf<F>;
}

/// Scratch memory for a number of streams that is rounded up to a multiple of 32.
struct WriterScratch {
  Span<u32> shares;  ///< first the symbols' shares, then, from the top down, the rANS words that they become
  Span<u16> plainWords;
  u32 sharesPerStream;  ///< two more than the symbols, for the final state
  u32 plainPerStream;   ///< one more than the words
};

/// rANS works backwards, so symbols are only noted until `finish`.
template <class F>
class StreamWriter {
 public:
  using U = IndexOf<F>;
  static constexpr bool reads = false;

  MaskOf<F> live = true;  ///< lanes whose streams have ended write nothing

  DL_FN StreamWriter(CodeTables tables, WriterScratch scratch, u32 firstStream)
      : tables_(tables),
        scratch_(scratch),
        firstShare_(firstInterleaved<F>(firstStream, scratch.sharesPerStream)),
        firstPlain_(firstInterleaved<F>(firstStream, scratch.plainPerStream) + Lanes<F>::numbers()) {}

  DL_FN U symbol(u32 field, U context, U symbol) {
    // A share of the whole scale leaves the state as it is.
    const U share = select(live, tables_.share(tables_.tableFor(field, context), symbol), U(probabilityScale << 16U));
    storeLanes(scratch_.shares, firstShare_ + symbols_++ * interleave, share);
    return symbol;
  }

  /// `value` has at most `count` bits, and `count` is at most 16.
  DL_FN U bits(U value, U count) {
    pending_ |= select(live, value, U(0U)) << pendingBits_;
    pendingBits_ += select(live, count, U(0U));
    flushWhere(pendingBits_ >= 16U);
    return value;
  }

  DL_FN void finish() {
    flushWhere(pendingBits_ > 0U);
    U state = lowestRansState;
    for (u32 at = symbols_; at-- > 0;) {
      const U share = Lanes<F>::load(Span<const u32>(scratch_.shares), firstShare_ + at * interleave);
      const U frequency = share >> 16U;
      const auto full = (state >> (32U - probabilityBits)) >= frequency;
      emitWhere(full, state);
      state = select(full, state >> 16U, state);
      // The state may need all 32 bits, and `divide` is signed.
      U quotient = asUnsigned(divide(asSigned(state >> 1U), asSigned(frequency))) << 1U;
      quotient += select(state - quotient * frequency >= frequency, U(1U), U(0U));
      state += quotient * (probabilityScale - frequency) + (share & 0xFFFFU);
    }
    emitWhere(true, state);
    emitWhere(true, state >> 16U);
  }

  DL_FN U plainWords() const { return plainWords_; }
  DL_FN U ransWords() const { return ransWords_; }

  /// Joins what one finished stream left in the scratch memory.
  static DL_FN void collect(WriterScratch scratch, u32 stream, u32 plainWords, Span<u16> to) {
    const u32 plain = firstInterleaved<F>(stream, scratch.plainPerStream);
    const u32 top = firstInterleaved<F>(stream, scratch.sharesPerStream) + (scratch.sharesPerStream - 1) * interleave;
    for (u32 i = 0; i < plainWords; ++i) to[i] = scratch.plainWords[plain + i * interleave];
    for (u32 i = plainWords; i < to.size(); ++i) {
      to[i] = static_cast<u16>(scratch.shares[top - (i - plainWords) * interleave]);
    }
  }

 private:
  static constexpr u32 interleave = interleaveOf<F>;

  DL_FN void flushWhere(MaskOf<F> mask) {
    scatterAtLeast(mask, scratch_.plainWords, firstPlain_ + plainWords_ * interleave, pending_);
    plainWords_ += select(mask, U(1U), U(0U));
    pending_ = select(mask, pending_ >> 16U, pending_);
    pendingBits_ = select(mask, pendingBits_ - 16U, pendingBits_);
  }

  // A symbol gives at most one word, so words never overtake the shares that are still to be read.
  DL_FN void emitWhere(MaskOf<F> mask, U word) {
    const U place = (scratch_.sharesPerStream - 1U - ransWords_) * interleave + firstShare_ + Lanes<F>::numbers();
    scatterAtLeast(mask, scratch_.shares, place, word);
    ransWords_ += select(mask, U(1U), U(0U));
  }

  CodeTables tables_;
  WriterScratch scratch_;
  u32 firstShare_;
  U firstPlain_;
  u32 symbols_ = 0;
  U pending_ = 0U;
  U pendingBits_ = 0U;
  U plainWords_ = 0U;
  U ransWords_ = 0U;
};

/// Reads nothing outside `words`, whatever they hold; `endedWell` tells whether they were a stream.
template <class F>
class StreamReader {
 public:
  using U = IndexOf<F>;
  static constexpr bool reads = true;

  /// Each lane's stream is `words[begin]` up to `words[end]`, and has at least two words.
  DL_FN StreamReader(CodeTables tables, Span<const u16> words, U begin, U end)
      : tables_(tables), words_(words), front_(begin), back_(end - 2U) {
    state_ = wordAt(back_) | (wordAt(back_ + 1U) << 16U);
  }

  DL_FN U symbol(u32 field, U context, U /*symbol*/) {
    const U table = tables_.tableFor(field, context);
    const U slot = state_ & (probabilityScale - 1U);
    const U next = wordAt(back_ - 1U);
    const U symbol = findThreshold(tables_.starts, table, slot);
    const U share = tables_.share(table, symbol);
    state_ = (share >> 16U) * (state_ >> probabilityBits) + slot - (share & 0xFFFFU);
    const auto low = (state_ >> 16U) == 0U;
    state_ = select(low, (state_ << 16U) | next, state_);
    back_ -= select(low, U(1U), U(0U));
    return symbol;
  }

  DL_FN U bits(U /*value*/, U count) {
    const auto lacking = asSigned(pendingBits_) < asSigned(count);
    pending_ |= select(lacking, wordAt(front_) << pendingBits_, U(0U));
    front_ += select(lacking, U(1U), U(0U));
    pendingBits_ += select(lacking, U(16U), U(0U)) - count;
    const U value = lowBitsOf(pending_, count);
    pending_ >>= count;
    return value;
  }

  DL_FN MaskOf<F> endedWell() const { return state_ == lowestRansState && front_ == back_ && pending_ == 0U; }

 private:
  DL_FN U wordAt(U index) const { return gatherShort(words_, min(index, U(words_.size() - 1U))); }

  CodeTables tables_;
  Span<const u16> words_;
  U front_;
  U back_;
  U state_;
  U pending_ = 0U;
  U pendingBits_ = 0U;
};

}  // namespace driftline
