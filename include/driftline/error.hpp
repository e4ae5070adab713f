#pragma once

#include <stdexcept>

namespace driftline {

/// A failure whose message is written for the user: it names the file or setting, and the cause.
class [[gnu::visibility("default")]] Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The call itself was wrong: an unknown option, setting or value.
class [[gnu::visibility("default")]] UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace driftline
