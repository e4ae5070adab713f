// Runs a test on every back end:
//
//     using MyTest = OnEveryBackend;
//     DL_ON_EVERY_BACKEND(MyTest);
//     TEST_P(MyTest, DoesSomething) { queue().run(...); }
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <memory>
#include <string>

#include "backends/backends.hpp"
#include "support/error.hpp"

namespace driftline {

struct TestBackend {
  const char* label;
  const char* name;
  u32 threads;
};

inline std::ostream& operator<<(std::ostream& out, const TestBackend& backend) { return out << backend.label; }

constexpr TestBackend testBackends[] = {
    {"scalar", "cpu-scalar", 1}, {"cpu1", "cpu", 1},  {"cpu2", "cpu", 2}, {"cpu7", "cpu", 7},
    {"opencl", "opencl", 0},     {"cuda", "cuda", 0}, {"hip", "hip", 0},
};

/// Skips a GPU back end that is not available, unless DRIFTLINE_REQUIRE in the environment names it.
class OnEveryBackend : public testing::TestWithParam<TestBackend> {
 protected:
  void SetUp() override {
    try {
      queue_ = openQueue(GetParam().name, GetParam().threads);
    } catch (const Error& error) {
      const char* named = std::getenv("DRIFTLINE_REQUIRE");
      const std::string required = "cpu cpu-scalar " + std::string(named != nullptr ? named : "");
      if (required.find(GetParam().name) != std::string::npos) throw;
      GTEST_SKIP() << error.what();
    }
  }

  Queue& queue() { return *queue_; }

 private:
  std::unique_ptr<Queue> queue_;
};

#define DL_ON_EVERY_BACKEND(Suite) \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(testBackends), testing::PrintToStringParamName())

}  // namespace driftline
