set(DRIFTLINE_CUDA_ARCHITECTURES "80;90" CACHE STRING
  "Compute capabilities to compile for, rising. The driver compiles the first one's PTX for any newer one")

include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  return()
endif()
find_package(CUDAToolkit 12)
if(NOT CUDAToolkit_FOUND)
  return()
endif()

list(GET DRIFTLINE_CUDA_ARCHITECTURES 0 oldestArchitecture)
list(TRANSFORM DRIFTLINE_CUDA_ARCHITECTURES APPEND -real OUTPUT_VARIABLE CMAKE_CUDA_ARCHITECTURES)
list(APPEND CMAKE_CUDA_ARCHITECTURES ${oldestArchitecture}-virtual)
set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
enable_language(CUDA)
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)  # unknown to CMake before 3.25.2

write_kernel_sources(cuda cu backends/gpu/kernel_entries.hpp kernelSources)
add_plugin(cuda ${gpuHostSources} ${kernelSources}
  src/backends/cuda/cuda_algorithms.cu src/backends/cuda/cuda_vendor.cpp)
set_target_properties(driftline_cuda PROPERTIES CUDA_RUNTIME_LIBRARY Static CUDA_VISIBILITY_PRESET hidden)
target_compile_definitions(driftline_cuda PRIVATE DRIFTLINE_OLDEST_CUDA_ARCHITECTURE=${oldestArchitecture})
# nvcc's other defaults are already exact: IEEE division and square root, and denormals.
target_compile_options(driftline_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-fmad=false;-lineinfo>")
target_link_libraries(driftline_cuda PRIVATE CUDA::cudart_static OpenMP::OpenMP_CXX)
