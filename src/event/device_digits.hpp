#pragma once

#include <variant>

#include "compute/transfers.hpp"
#include "event/digit_view.hpp"
#include "event/digits.hpp"

namespace driftline {

/// Owns columns of digits in device memory.
class DeviceDigits {
 public:
  /// On the CPU these are `columns` themselves, which must outlive this.
  DeviceDigits(Queue& queue, const DigitColumns& columns) {
    Uploads uploads(queue);
    buffers_ = Shared{uploads.share(columns.sector), uploads.share(columns.row), uploads.share(columns.pad),
                      uploads.share(columns.time), uploads.share(columns.adc)};
    uploads.send();
  }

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
    Downloads downloads(queue);
    downloads.add(from.sector, to.sector);
    downloads.add(from.row, to.row);
    downloads.add(from.pad, to.pad);
    downloads.add(from.time, to.time);
    downloads.add(from.adc, to.adc);
    downloads.fetch();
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
