set(DRIFTLINE_HIP_ARCHITECTURES gfx90a CACHE STRING "AMD architectures to compile for")

find_program(HIPCC_PROGRAM hipcc PATHS /opt/rocm/bin)
find_library(HIP_LIBRARY amdhip64 PATHS /opt/rocm/lib)
find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h PATHS /opt/rocm/include)
find_path(ROCPRIM_INCLUDE_DIR rocprim/rocprim.hpp PATHS /opt/rocm/include)
if(NOT HIPCC_PROGRAM OR NOT HIP_LIBRARY OR NOT HIP_INCLUDE_DIR OR NOT ROCPRIM_INCLUDE_DIR)
  return()
endif()

# CMake's own HIP language does not find Debian's layout of ROCm.
list(TRANSFORM DRIFTLINE_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE architectureFlags)
set(hipCommand env HIP_PLATFORM=amd ${HIPCC_PROGRAM} -x hip -std=c++20 -O3 -fPIC -fvisibility=hidden
  ${architectureFlags} -ffp-contract=off -fno-gpu-flush-denormals-to-zero -fhip-fp32-correctly-rounded-divide-sqrt
  -DDL_HIP -include hip/hip_runtime.h)

write_kernel_sources(hip hip backends/gpu/kernel_entries.hpp kernelSources)
if(DRIFTLINE_UNITY)
  unite_kernel_sources(${generatedDir}/hip/kernels.hip kernelSources)
endif()
set(hipObjects "")
foreach(source ${kernelSources} ${PROJECT_SOURCE_DIR}/src/backends/hip/hip_algorithms.hip)
  get_filename_component(name ${source} NAME_WE)
  compile_with_command(${source} ${generatedDir}/hip/${name}.o ${hipCommand})
  list(APPEND hipObjects ${generatedDir}/hip/${name}.o)
endforeach()

add_plugin(hip ${gpuHostSources} src/backends/hip/hip_vendor.cpp ${hipObjects})
list(JOIN DRIFTLINE_HIP_ARCHITECTURES "," architectures)
target_compile_definitions(driftline_hip PRIVATE
  DL_HIP __HIP_PLATFORM_AMD__ DRIFTLINE_HIP_ARCHITECTURES="${architectures}")
target_include_directories(driftline_hip SYSTEM PRIVATE ${HIP_INCLUDE_DIR})
target_link_libraries(driftline_hip PRIVATE ${HIP_LIBRARY} OpenMP::OpenMP_CXX)
