#pragma once

#include <cstddef>
#include <vector>

namespace driftline {

/// Asks for large pages, which are several times quicker to touch for the first time. A hint, which may be refused.
void preferLargePages(void* first, std::size_t bytes);

/// For a vector that is about to be overwritten, frame after frame: its old content is not kept, and it gets room for a
/// somewhat larger frame, which costs nothing until it is used.
template <class T>
void resizeToOverwrite(std::vector<T>& values, std::size_t count) {
  if (count > values.capacity()) {
    values = std::vector<T>();
    values.reserve(count + count / 8);
    preferLargePages(values.data(), count * sizeof(T));
  }
  values.resize(count);
}

}  // namespace driftline
