#include "compute/algorithms.hpp"

#include <algorithm>

#include "compute/compact_kernels.hpp"
#include "compute/merge_sort.hpp"
#include "compute/pair_kernels.hpp"
#include "compute/scan_kernels.hpp"
#include "portable/groups.hpp"
#include "support/error.hpp"

namespace driftline {

/// One call of a back end's own algorithm: lends it memory, and enters it in the profile.
class NativeCall final : public Workspace {
 public:
  explicit NativeCall(Queue& queue) : queue_(queue) {}

  /// False if the back end has no algorithms of its own.
  template <class Call>
  bool run(std::string_view name, u32 items, Call call) {
    NativeAlgorithms* native = queue_.device_->algorithms();
    if (native == nullptr) return false;
    const double began = queue_.beginStep();
    call(*native, *this);
    queue_.endStep(name, items, began);
    return true;
  }

  void* borrow(std::size_t bytes) override {
    borrowed_.push_back(queue_.allocate<u64>(bytes / sizeof(u64) + 1));
    return borrowed_.back().span().data();
  }

 private:
  Queue& queue_;
  std::vector<Buffer<u64>> borrowed_;
};

namespace {

void scanWithKernels(Queue& queue, Span<u32> values, Span<u32> total) {
  const u32 tiles = groupsOf(values.size(), scanTileSize);
  const Buffer<u32> sums = queue.allocate<u32>(tiles > 1 ? tiles : 0);
  queue.run(tiles, SumScanTiles{.values = values, .sums = tiles > 1 ? sums.span() : total});
  if (tiles > 1) scanWithKernels(queue, sums, total);
  queue.run(tiles, ScanTiles{.sumsBefore = sums, .values = values});
}

void sortWithKernels(Queue& queue, KeyColumns columns, u32 keyBits) {
  const Buffer<KeyedValue> pairs = queue.allocate<KeyedValue>(columns.values.size());
  queue.run(pairs.size(), JoinKeyedValues{.columns = columns, .pairs = pairs});
  sortItems(queue, pairs.span(), ByMaskedKey{~u64{0} >> (64 - keyBits)});
  queue.run(pairs.size(), PartKeyedValues{.pairs = pairs, .columns = columns});
}

template <class Key>
void sortPairs(Queue& queue, Span<Key> keys, KeyColumns columns, u32 keyBits) {
  const Span<u32> values = columns.values;
  if (keys.size() != values.size()) throw Error("internal error: keys and values to sort differ in number");
  keyBits = std::min<u32>(keyBits, 8 * sizeof(Key));
  if (keys.size() < 2 || keyBits == 0) return;
  const auto sort = [&](NativeAlgorithms& native, Workspace& room) { native.sortByKey(room, keys, values, keyBits); };
  if (!NativeCall(queue).run("(sortByKey)", keys.size(), sort)) sortWithKernels(queue, columns, keyBits);
}

}  // namespace

u32 exclusiveScan(Queue& queue, Span<u32> values) {
  const Buffer<u32> total = queue.allocate<u32>(1);
  exclusiveScan(queue, values, total);
  return queue.read(total, 0);
}

void exclusiveScan(Queue& queue, Span<u32> values, Span<u32> total) {
  Buffer<u32> unwanted;
  if (total.empty()) {
    unwanted = queue.allocate<u32>(1);
    total = unwanted;
  }
  if (values.empty()) return queue.fill(total.slice(0, 1), 0);
  const auto scan = [&](NativeAlgorithms& native, Workspace& room) {
    native.exclusiveScan(room, values, total.data());
  };
  if (!NativeCall(queue).run("(exclusiveScan)", values.size(), scan)) scanWithKernels(queue, values, total);
}

void sortByKey(Queue& queue, Span<u32> keys, Span<u32> values, u32 keyBits) {
  sortPairs(queue, keys, {.narrowKeys = keys, .values = values}, keyBits);
}

void sortByKey(Queue& queue, Span<u64> keys, Span<u32> values, u32 keyBits) {
  sortPairs(queue, keys, {.wideKeys = keys, .values = values}, keyBits);
}

Buffer<u32> compact(Queue& queue, Span<const u8> flags) {
  const u32 groups = groupsOf(flags.size(), flagsPerMask);
  const Buffer<u32> masks = queue.allocate<u32>(groups);
  const Buffer<u32> offsets = queue.allocate<u32>(groups);
  queue.run(groups, MaskFlags{.flags = flags, .masks = masks, .counts = offsets});
  Buffer<u32> indices = queue.allocate<u32>(exclusiveScan(queue, offsets));
  queue.run(groups, ListMaskedIndices{.masks = masks, .offsets = offsets, .indices = indices});
  return indices;
}

}  // namespace driftline
