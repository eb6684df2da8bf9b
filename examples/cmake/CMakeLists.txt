#   CC=clang-22 cmake -S examples/cmake -B /tmp/example -DCMAKE_PREFIX_PATH=$PWD/build/22
#   cmake --build /tmp/example
#   build/22/bin/myanalysis report /tmp/example
cmake_minimum_required(VERSION 3.21)
project(example C)

if(MYANALYSIS_URL)
  include(FetchContent)
  FetchContent_Declare(myAnalysis GIT_REPOSITORY "${MYANALYSIS_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(myAnalysis)
else()
  find_package(myAnalysis REQUIRED)
endif()

add_executable(smooth smooth.c)
target_compile_options(smooth PRIVATE -O3 -g)
myanalysis_enable(smooth REMARKS)
