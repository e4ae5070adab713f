find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

add_library(driftline_dependencies INTERFACE)
target_include_directories(driftline_dependencies SYSTEM INTERFACE ${XXHASH_INCLUDE_DIR})
target_link_libraries(driftline_dependencies INTERFACE
  fmt::fmt HDF5::HDF5 nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX tomlplusplus::tomlplusplus ZLIB::ZLIB
  ${CSV_LIBRARY} ${XXHASH_LIBRARY} ${CMAKE_DL_LIBS})
