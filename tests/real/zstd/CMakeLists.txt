# zstd's library, from the folder ZSTD, and a program that round-trips a file through it.
cmake_minimum_required(VERSION 3.21)
project(roundtrip C ASM)
find_package(myAnalysis REQUIRED)

file(GLOB sources "${ZSTD}/common/*.c" "${ZSTD}/compress/*.c" "${ZSTD}/decompress/*.[cS]")
add_library(zstd STATIC ${sources})
target_include_directories(zstd PUBLIC "${ZSTD}")
add_executable(app roundtrip.c)
target_link_libraries(app PRIVATE zstd)
myanalysis_enable(${ENABLE})
