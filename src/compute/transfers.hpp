// Several columns in one transfer, which keeps a GPU's bus busy from the first to the last.
#pragma once

#include <vector>

#include "compute/queue.hpp"

namespace driftline {

class Uploads {
 public:
  explicit Uploads(Queue& queue) : queue_(queue) {}

  /// As Queue::share, but the buffer has its content only after `send`.
  template <class T>
  Buffer<const T> share(const std::vector<T>& values) {
    Buffer<const T> buffer = queue_.placeFor(std::span<const T>(values));
    if (!queue_.isHost() && !values.empty()) {
      transfers_.push_back({const_cast<T*>(buffer.span().data()), values.data(), values.size() * sizeof(T)});
    }
    return buffer;
  }
  template <class T>
  void share(const std::vector<T>&&) = delete;

  void send() { queue_.uploadAll(transfers_); }

 private:
  Queue& queue_;
  std::vector<Transfer> transfers_;
};

class Downloads {
 public:
  explicit Downloads(Queue& queue) : queue_(queue) {}

  /// As Queue::download, but `to` has its content only after `fetch`. Until then, `from` must live.
  template <class View>
  void add(const View& from, ValueOf<View>* to) {
    if (!from.empty()) transfers_.push_back({to, spanOf(from).data(), Queue::bytesOf(spanOf(from))});
  }
  template <class View>
  void add(const View& from, std::vector<ValueOf<View>>& to) {
    add(from, Queue::resized(to, from.size()));
  }

  /// Waits.
  void fetch() { queue_.downloadAll(transfers_); }

 private:
  Queue& queue_;
  std::vector<Transfer> transfers_;
};

}  // namespace driftline
