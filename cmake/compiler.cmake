if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, RelWithDebInfo or Debug" FORCE)
endif()
# Only the SIMD kernels gain from -O3, and they ask for it themselves.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The program, the library and the Python module link the same objects.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
include_directories(include)

# The build tree is laid out like an installation, so programs find the plug-ins by one relative path in both.
set(pluginDir lib/driftline)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${pluginDir})
set(generatedDir ${PROJECT_BINARY_DIR}/generated)

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With a base folder, several checkouts share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE_PROGRAM})
endif()

# Fusing a multiplication with an addition changes the last bit, and each compiler fuses different ones.
set(hostOptions -ffp-contract=off -fno-math-errno -Wall -Wextra -Wno-missing-field-initializers)
if(DRIFTLINE_WERROR)
  list(APPEND hostOptions -Werror)
endif()

if(DRIFTLINE_SANITIZE)
  list(APPEND hostOptions -fsanitize=${DRIFTLINE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g1
    -DDL_SANITIZED $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    set(ignoreList ${PROJECT_SOURCE_DIR}/cmake/sanitizer_ignorelist.txt)
    list(APPEND hostOptions -fsanitize-ignorelist=${ignoreList} -fsanitize-coverage-ignorelist=${ignoreList}
      -Wno-unused-command-line-argument)
  endif()
  add_link_options(-fsanitize=${DRIFTLINE_SANITIZE})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${hostOptions}>")
