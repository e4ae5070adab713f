cmake_minimum_required(VERSION 3.25)
project(driftline VERSION 0.1.0 LANGUAGES C CXX)

option(DRIFTLINE_CUDA "Build the CUDA back end if nvcc is found" ON)
option(DRIFTLINE_HIP "Build the HIP back end if hipcc and rocPRIM are found" ON)
option(DRIFTLINE_OPENCL "Build the OpenCL back end if OpenCL and a suitable Clang are found" ON)
option(BUILD_TESTING "Build the tests and benchmarks" ON)
option(DRIFTLINE_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)
option(DRIFTLINE_UNITY "Compile each folder as one file: quicker from scratch, slower after an edit" OFF)
option(DRIFTLINE_WERROR "Treat warnings as errors" OFF)
set(DRIFTLINE_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize: address,undefined or thread")

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/built_in_detectors.cmake)
include(cmake/kernel_lists.cmake)

# Everything but the command line and the GPU plug-ins. Internal: it is not installed.
file(GLOB_RECURSE coreSources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER coreSources EXCLUDE REGEX "/src/backends/(gpu|cuda|hip|opencl)/")
add_library(driftline_core STATIC ${coreSources})
target_include_directories(driftline_core PUBLIC src ${generatedDir})
target_compile_definitions(driftline_core PUBLIC DRIFTLINE_VERSION="${PROJECT_VERSION}")
target_compile_definitions(driftline_core PRIVATE DRIFTLINE_PLUGIN_DIR="${pluginDir}")
target_link_libraries(driftline_core PUBLIC driftline_dependencies)

include(cmake/cpu.cmake)
include(cmake/plugins.cmake)

file(GLOB appSources CONFIGURE_DEPENDS apps/*.cpp)
add_executable(driftline ${appSources})
target_include_directories(driftline PRIVATE apps)
target_link_libraries(driftline PRIVATE driftline_core CLI11::CLI11)
install(TARGETS driftline DESTINATION bin)

if(DRIFTLINE_SANITIZE STREQUAL thread)
  # Threads spend their time in the kernels, so optimising the rest would only slow the build.
  target_compile_options(driftline_core PRIVATE -O0)
  target_compile_options(driftline PRIVATE -O0)
endif()

if(BUILD_TESTING)
  enable_testing()
  include(cmake/tests.cmake)
endif()
if(DRIFTLINE_UNITY)
  include(cmake/unity.cmake)
endif()
