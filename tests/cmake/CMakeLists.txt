# A project as users have them. tests/tests/cmake.rs gives ENABLE, the arguments under test.
cmake_minimum_required(VERSION 3.21)
project(mixed C CXX ASM)
find_package(myAnalysis 0.1 REQUIRED)

add_executable(app main.cpp)
# A program that uses the library and not myAnalysis.
add_executable(plain main.cpp)
add_subdirectory(lib)

if(OWN_PASS)
  execute_process(COMMAND ${LLVM_CONFIG} --cxxflags OUTPUT_VARIABLE llvm_flags OUTPUT_STRIP_TRAILING_WHITESPACE)
  add_library(own-pass MODULE "${OWN_PASS}")
  target_compile_options(own-pass PRIVATE "SHELL:${llvm_flags}" -std=c++17 -O0)
  target_link_libraries(own-pass PRIVATE myAnalysis::Headers)
endif()

cmake_language(EVAL CODE "myanalysis_enable(${ENABLE})")

# These come late on purpose.
target_link_libraries(app PRIVATE mixed::signal)
target_link_libraries(plain PRIVATE mixed::signal)
if(IPO)
  set_target_properties(app plain signal PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
  target_link_options(plain PRIVATE -fuse-ld=lld)
endif()
