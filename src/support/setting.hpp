#pragma once

#include <string_view>
#include <variant>

#include "portable/types.hpp"

namespace driftline {

/// One member of a stage's settings, as users see it. Each stage lists its own with `describe(settings)`.
struct Setting {
  std::string_view key;  ///< "stage.name"
  std::variant<f32*, u32*, bool*> value;
  double lowest;
  double highest;
  std::string_view unit;
  std::string_view meaning;
};

}  // namespace driftline
