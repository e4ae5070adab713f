// Several columns in one transfer, which keeps a GPU's bus busy from the first to the last.
#pragma once

#include <utility>
#include <vector>

#include "compute/queue.hpp"

namespace driftline {

class Uploads {
 public:
  explicit Uploads(Queue& queue) : queue_(queue) {}

  /// As Queue::share, but the buffer has its content only after `send`.
  template <class T>
  Buffer<const T> share(const std::vector<T>& values) {
    Buffer<const T> buffer = placeFor(std::span<const T>(values));
    add(values.data(), buffer.span());
    return buffer;
  }
  template <class T>
  void share(const std::vector<T>&&) = delete;

  /// `share` in two steps, for values that are to go piece by piece.
  template <class T>
  Buffer<const T> placeFor(std::span<const T> values) {
    return queue_.placeFor(values);
  }
  template <class T>
  void add(const T* from, Span<const T> piece) {
    if (!queue_.isHost() && !piece.empty())
      transfers_.push_back({const_cast<T*>(piece.data()), from, Queue::bytesOf(piece)});
  }

  /// All that was added since the last time.
  void send(TransferTiming timing = TransferTiming::inOrder) {
    queue_.uploadAll(std::exchange(transfers_, {}), timing);
  }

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
    resizeToOverwrite(to, from.size());
    add(from, to.data());
  }

  /// Waits for the data, and if in order, for all that came before.
  void fetch(TransferTiming timing = TransferTiming::inOrder) { queue_.downloadAll(transfers_, timing); }

 private:
  Queue& queue_;
  std::vector<Transfer> transfers_;
};

}  // namespace driftline
