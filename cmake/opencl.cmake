# The bitcode must come from an LLVM that is no newer than the driver's: 15 on Debian 12, 16 on Ubuntu 24.04.
find_program(DRIFTLINE_OPENCL_CLANG clang-15 DOC "The Clang that compiles kernels to SPIR")
find_package(OpenCL QUIET)
if(NOT DRIFTLINE_OPENCL_CLANG OR NOT OpenCL_FOUND)
  return()
endif()

# The driver optimises. If Clang does so first, PoCL 3 miscompiles some loops with barriers.
set(spirCommand ${DRIFTLINE_OPENCL_CLANG} -cl-std=clc++2021 --target=spir64 -O2 -Xclang -disable-llvm-passes
  -ffp-contract=off -fno-strict-aliasing -cl-fp32-correctly-rounded-divide-sqrt -emit-llvm)

write_kernel_sources(opencl clcpp backends/opencl/kernel_entries.clcpp deviceSources)
write_kernel_sources(opencl cpp backends/opencl/host_entries.hpp hostSources)
foreach(deviceSource hostSource IN ZIP_LISTS deviceSources hostSources)
  compile_with_command(${deviceSource} ${deviceSource}.bc ${spirCommand})
  set_source_files_properties(${hostSource} PROPERTIES
    OBJECT_DEPENDS ${deviceSource}.bc COMPILE_DEFINITIONS DL_BITCODE_FILE="${deviceSource}.bc")
endforeach()

add_plugin(opencl src/backends/opencl/opencl_device.cpp src/backends/opencl/opencl_discovery.cpp ${hostSources})
# ccache does not see what .incbin reads.
set_target_properties(driftline_opencl PROPERTIES CXX_COMPILER_LAUNCHER "")
target_link_libraries(driftline_opencl PRIVATE OpenCL::OpenCL)
