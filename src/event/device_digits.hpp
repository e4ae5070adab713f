#pragma once

#include <variant>

#include "compute/queue.hpp"
#include "event/digit_view.hpp"
#include "event/digits.hpp"

namespace driftline {

/// Owns columns of digits in device memory.
class DeviceDigits {
 public:
  /// On the CPU these are `columns` themselves, which must outlive this.
  DeviceDigits(Queue& queue, const DigitColumns& columns)
      : buffers_(Shared{queue.share(columns.sector), queue.share(columns.row), queue.share(columns.pad),
                        queue.share(columns.time), queue.share(columns.adc)}) {}

  /// To be filled through `target`.
  DeviceDigits(Queue& queue, u32 count)
      : buffers_(Own{queue.allocate<u8>(count), queue.allocate<u8>(count), queue.allocate<u16>(count),
                     queue.allocate<u32>(count), queue.allocate<u16>(count)}) {}

  u32 size() const { return view().size(); }

  DigitView view() const {
    return std::visit([](const auto& b) { return DigitView{b.sector, b.row, b.pad, b.time, b.adc}; }, buffers_);
  }

  DigitTarget target() const {
    const Own& own = std::get<Own>(buffers_);
    return {own.sector, own.row, own.pad, own.time, own.adc};
  }

  void download(Queue& queue, DigitColumns& to) const {
    const DigitView from = view();
    queue.download(from.sector, to.sector);
    queue.download(from.row, to.row);
    queue.download(from.pad, to.pad);
    queue.download(from.time, to.time);
    queue.download(from.adc, to.adc);
  }

 private:
  template <class Byte, class Short, class Word>
  struct Buffers {
    Buffer<Byte> sector, row;
    Buffer<Short> pad;
    Buffer<Word> time;
    Buffer<Short> adc;
  };
  using Shared = Buffers<const u8, const u16, const u32>;
  using Own = Buffers<u8, u16, u32>;

  std::variant<Shared, Own> buffers_;
};

}  // namespace driftline
