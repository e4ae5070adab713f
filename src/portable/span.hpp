#pragma once

#include "portable/types.hpp"

namespace driftline {

/// A view of device memory. Host code may slice and pass it on; only kernels may read through it.
template <class T>
class Span {
 public:
  Span() = default;
  DL_FN Span(T* data, u32 size) : data_(data), size_(size) {}

  /// Adds const.
  template <class U>
  DL_FN Span(const Span<U>& other) : data_(other.data()), size_(other.size()) {}

  DL_FN T* data() const { return data_; }
  DL_FN u32 size() const { return size_; }
  DL_FN bool empty() const { return size_ == 0; }
  DL_FN T& operator[](u32 index) const { return data_[index]; }
  DL_FN Span slice(u32 first, u32 count) const { return Span(data_ + first, count); }

 private:
  T* data_ = nullptr;
  u32 size_ = 0;
};

}  // namespace driftline
