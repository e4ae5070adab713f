# The CPU back end compiles each kernel twice, and chooses when it runs.
foreach(variant scalar simd)
  write_kernel_sources(${variant} cpp backends/cpu/kernel_entries.hpp sources)
  add_library(driftline_${variant}_kernels OBJECT ${sources})
  target_include_directories(driftline_${variant}_kernels PRIVATE src)
  # Records are copied between lanes word by word.
  target_compile_options(driftline_${variant}_kernels PRIVATE -fno-strict-aliasing)
  target_sources(driftline_core PRIVATE $<TARGET_OBJECTS:driftline_${variant}_kernels>)
endforeach()

target_compile_definitions(driftline_simd_kernels PRIVATE DL_WITH_PACKS)
target_compile_options(driftline_simd_kernels PRIVATE -march=x86-64-v3)
if(NOT DRIFTLINE_SANITIZE)
  # Also in a debug build: a function that was not inlined would be shared with the scalar kernels.
  target_compile_options(driftline_simd_kernels PRIVATE -O3)
endif()
