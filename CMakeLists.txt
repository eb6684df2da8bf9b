# Builds the prefix for one LLVM, as scripts/build does, or joins LLVM's own build through
# LLVM_EXTERNAL_PROJECTS.
cmake_minimum_required(VERSION 3.20)

if(LLVM_MAIN_SRC_DIR STREQUAL CMAKE_SOURCE_DIR)
  include(cmake/build/ExternalProject.cmake)
else()
  project(myAnalysis LANGUAGES C CXX)
  include(cmake/build/Plugin.cmake)
  include(cmake/build/Tool.cmake)
endif()
