# Joins LLVM's own build through LLVM_EXTERNAL_PROJECTS, or a user's through FetchContent, or else
# builds the prefix for one LLVM, as scripts/build does.
cmake_minimum_required(VERSION 3.20)

if(LLVM_MAIN_SRC_DIR STREQUAL CMAKE_SOURCE_DIR)
  include(cmake/build/ExternalProject.cmake)
elseif(NOT CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  include(cmake/build/Fetched.cmake)
else()
  project(myAnalysis LANGUAGES C CXX)
  include(cmake/build/Plugin.cmake)
  include(cmake/build/Tool.cmake)
endif()
