# The shared library, its headers and the files for find_package(driftline). It exports only what include/ declares.
include(CMakePackageConfigHelpers)

add_library(driftline_library SHARED library/driftline.cpp)
add_library(driftline::driftline ALIAS driftline_library)
set_target_properties(driftline_library PROPERTIES
  OUTPUT_NAME driftline EXPORT_NAME driftline VERSION ${PROJECT_VERSION} SOVERSION 0
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(driftline_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(driftline_library INTERFACE cxx_std_17)
target_link_libraries(driftline_library PRIVATE driftline_core)
# Never unloaded, since OpenMP's threads outlive a call.
target_link_options(driftline_library PRIVATE -Wl,-z,nodelete -Wl,--version-script=${PROJECT_SOURCE_DIR}/cmake/library.map)

if(SKBUILD)
  set_target_properties(driftline_library PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

install(TARGETS driftline_library EXPORT driftline LIBRARY DESTINATION lib)
install(DIRECTORY include/driftline DESTINATION include)
install(EXPORT driftline NAMESPACE driftline:: FILE driftline-config.cmake DESTINATION lib/cmake/driftline)
# Later releases only add to the interface, whatever their number. So any will do, and SOVERSION never changes.
write_basic_package_version_file(${PROJECT_BINARY_DIR}/driftline-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/driftline-config-version.cmake DESTINATION lib/cmake/driftline)
