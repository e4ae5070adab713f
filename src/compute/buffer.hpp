#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "portable/span.hpp"

namespace driftline {

/// Where a buffer returns its memory.
class BufferSource {
 public:
  virtual void release(const void* memory) noexcept = 0;

 protected:
  ~BufferSource() = default;
};

/// Owns a piece of a queue's arena. It may be dropped while kernels that use it are still queued, since a queue works
/// in order, but it must not outlive the queue.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  /// Without a source, the memory is only borrowed.
  Buffer(BufferSource* source, Span<T> memory) : source_(source), memory_(memory) {}
  Buffer(Buffer&& other) noexcept
      : source_(std::exchange(other.source_, nullptr)), memory_(std::exchange(other.memory_, {})) {}
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer taken(std::move(other));
    std::swap(source_, taken.source_);
    std::swap(memory_, taken.memory_);
    return *this;
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() {
    if (source_ != nullptr) source_->release(memory_.data());
  }

  u32 size() const { return memory_.size(); }
  bool empty() const { return memory_.empty(); }
  Span<T> span() const { return memory_; }
  Span<const T> view() const { return memory_; }

  template <class U>
  operator Span<U>() const {
    return memory_;
  }

 private:
  BufferSource* source_ = nullptr;
  Span<T> memory_;
};

template <class T>
Span<T> spanOf(Span<T> span) {
  return span;
}
template <class T>
Span<T> spanOf(const Buffer<T>& buffer) {
  return buffer.span();
}

/// Host memory, for code of kernels that the host runs itself.
template <class Values>
auto spanOver(const Values& values) {
  return Span(values.data(), static_cast<u32>(values.size()));
}

/// What a Span or a Buffer holds, without const.
template <class View>
using ValueOf = std::remove_cvref_t<decltype(*spanOf(std::declval<const View&>()).data())>;

}  // namespace driftline
