# Most of a file's compile time goes to the same few headers.
set(commonHeaders <algorithm> <array> <chrono> <cmath> <filesystem> <functional> <map> <memory> <optional> <random>
  <span> <string> <variant> <vector> <fmt/format.h>)
target_precompile_headers(driftline_core PRIVATE ${commonHeaders})
target_precompile_headers(driftline PRIVATE ${commonHeaders})

if(testPrograms)
  list(POP_FRONT testPrograms firstProgram)
  target_precompile_headers(${firstProgram} PRIVATE ${commonHeaders} <gtest/gtest.h>)
  foreach(program ${testPrograms})
    target_precompile_headers(${program} REUSE_FROM ${firstProgram})
  endforeach()
endif()
