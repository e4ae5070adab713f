#pragma once

#include <string>
#include <string_view>

#include "support/error.hpp"

namespace driftline {

/// Returns `work()`, and puts the input's name before a failure that does not begin with it. A wrong call passes as it
/// is.
template <class Work>
auto namingInput(const std::string& name, const Work& work) {
  try {
    return work();
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(name + ":")) throw;
    throw Error(name + ": " + error.what());
  }
}

}  // namespace driftline
