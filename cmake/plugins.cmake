# Each GPU back end is a plug-in, lib/driftline/NAME.so, so that the program starts where its libraries are missing.
set(builtBackends cpu)

function(add_plugin name)
  add_library(driftline_${name} MODULE ${ARGN})
  set_target_properties(driftline_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} INSTALL_RPATH_USE_LINK_PATH ON)
  target_include_directories(driftline_${name} PRIVATE src ${generatedDir})
  target_compile_definitions(driftline_${name} PRIVATE DRIFTLINE_VERSION="${PROJECT_VERSION}")
  if(NOT DRIFTLINE_SANITIZE)
    target_link_options(driftline_${name} PRIVATE -Wl,--no-undefined)
  endif()
  install(TARGETS driftline_${name} DESTINATION ${pluginDir})
  set(builtBackends ${builtBackends} ${name} PARENT_SCOPE)
endfunction()

# Compiles `source` to `output` with the command that follows, for a compiler that CMake does not drive itself.
function(compile_with_command source output)
  file(RELATIVE_PATH shown ${PROJECT_BINARY_DIR} ${output})
  add_custom_command(OUTPUT ${output}
    COMMAND ${ARGN} -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src
      -MD -MF ${output}.d -c ${source} -o ${output}
    DEPENDS ${source} DEPFILE ${output}.d COMMENT "Compiling ${shown}" VERBATIM)
endfunction()

set(gpuHostSources src/backends/gpu/gpu_device.cpp src/backends/gpu/staging.cpp src/backends/gpu/bulk_staging.cpp
  src/support/threads.cpp)

if(DRIFTLINE_CUDA)
  include(cmake/cuda.cmake)
endif()
if(DRIFTLINE_HIP)
  include(cmake/hip.cmake)
endif()
if(DRIFTLINE_OPENCL)
  include(cmake/opencl.cmake)
endif()
list(JOIN builtBackends ", " shownBackends)
message(STATUS "Driftline: back ends: ${shownBackends}")
