# find_package(myAnalysis) gives myanalysis_enable(), and the targets myAnalysis::myanalysis (the
# command) and myAnalysis::Headers (for a pass of your own). All paths are taken from this file's.

if(CMAKE_VERSION VERSION_LESS 3.21)
  set(myAnalysis_FOUND FALSE)
  set(myAnalysis_NOT_FOUND_MESSAGE "myAnalysis needs CMake 3.21 or later")
  return()
endif()

get_filename_component(myAnalysis_PREFIX "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(myAnalysis_PREFIX "${myAnalysis_PREFIX}/../../.." ABSOLUTE)
if(NOT TARGET myAnalysis::myanalysis)
  add_executable(myAnalysis::myanalysis IMPORTED GLOBAL)
  set_property(TARGET myAnalysis::myanalysis PROPERTY IMPORTED_LOCATION "${myAnalysis_PREFIX}/bin/myanalysis")
  add_library(myAnalysis::Headers INTERFACE IMPORTED GLOBAL)
  set_property(TARGET myAnalysis::Headers PROPERTY INTERFACE_INCLUDE_DIRECTORIES "${myAnalysis_PREFIX}/include")
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.21)
include("${CMAKE_CURRENT_LIST_DIR}/Targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Flags.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Enable.cmake")
cmake_policy(POP)
