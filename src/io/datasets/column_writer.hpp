#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <type_traits>
#include <vector>

#include "io/datasets/dataset_writer.hpp"

namespace driftline {

/// Writes one dataset for each member of a list of records. `get` is a pointer to it, or a function of the record.
template <class Record>
struct ColumnWriter {
  DatasetWriter& file;
  std::string group;
  const std::vector<Record>& records;

  template <class Get>
  void operator()(const char* name, Get get) const {
    using Member = std::remove_cvref_t<std::invoke_result_t<Get, const Record&>>;
    std::vector<std::remove_extent_t<Member>> values;
    values.reserve(records.size() * std::max<std::size_t>(1, std::extent_v<Member>));
    Shape shape{records.size()};
    if constexpr (std::is_array_v<Member>) shape.push_back(std::extent_v<Member>);
    for (const Record& record : records) {
      const Member& member = std::invoke(get, record);
      if constexpr (std::is_array_v<Member>) {
        values.insert(values.end(), std::begin(member), std::end(member));
      } else {
        values.push_back(member);
      }
    }
    file.write(group + name, values, shape);
  }
};

}  // namespace driftline
