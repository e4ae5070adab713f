# cmake -S examples/library -B example -DCMAKE_PREFIX_PATH=PREFIX && cmake --build example && example/embed
cmake_minimum_required(VERSION 3.16)
project(embed LANGUAGES CXX)

find_package(driftline 0.1 REQUIRED)

add_executable(embed embed.cpp)
target_link_libraries(embed PRIVATE driftline::driftline)
