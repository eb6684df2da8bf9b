# myAnalysis through FetchContent or add_subdirectory. It builds a prefix for the project's clang
# while configuring, apart from the project's own flags, and then acts as find_package would.

set(language "")
foreach(candidate CXX C)
  if(CMAKE_${candidate}_COMPILER_ID STREQUAL "Clang")
    set(language ${candidate})
  endif()
endforeach()
if(NOT language)
  message(FATAL_ERROR "myAnalysis runs only in clang 14 to 22. Fetch it after project(), and configure a "
    "fresh build folder with CMAKE_C_COMPILER=clang and CMAKE_CXX_COMPILER=clang++.")
endif()
string(REGEX MATCH "^[0-9]+" major "${CMAKE_${language}_COMPILER_VERSION}")
get_filename_component(compiler "${CMAKE_${language}_COMPILER}" REALPATH)
get_filename_component(tools "${compiler}" DIRECTORY)
find_program(MYANALYSIS_LLVM_CONFIG NAMES llvm-config PATHS "${tools}" NO_DEFAULT_PATH)
find_program(MYANALYSIS_LLVM_CONFIG NAMES llvm-config-${major})
if(NOT MYANALYSIS_LLVM_CONFIG)
  message(FATAL_ERROR "To build its plugin, myAnalysis needs the llvm-config and the headers of LLVM ${major}: "
    "install them (llvm-${major}-dev on Debian), or set MYANALYSIS_LLVM_CONFIG.")
endif()

set(settings "-DLLVM_CONFIG=${MYANALYSIS_LLVM_CONFIG}" "-DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}"
  -DCMAKE_INSTALL_MESSAGE=NEVER)
foreach(setting MYANALYSIS_CARGO MYANALYSIS_CARGO_TARGET_DIR MYANALYSIS_VENDORED_CRATES)
  if(${setting})
    list(APPEND settings "-D${setting}=${${setting}}")
  endif()
endforeach()
string(REPLACE " Multi-Config" "" generator "${CMAKE_GENERATOR}")
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
set(own_build "${CMAKE_CURRENT_BINARY_DIR}/llvm-${major}")
set(prefix "${CMAKE_CURRENT_BINARY_DIR}/prefix")

message(STATUS "myAnalysis: building ${prefix}; the first time takes a few minutes")
foreach(step configure build install)
  set(configure -G "${generator}" -S "${CMAKE_CURRENT_SOURCE_DIR}" -B "${own_build}" ${settings})
  set(build --build "${own_build}" --parallel ${cores})
  set(install --install "${own_build}" --prefix "${prefix}")
  execute_process(COMMAND "${CMAKE_COMMAND}" -E env --unset=CFLAGS --unset=CXXFLAGS --unset=LDFLAGS
    --unset=CMAKE_TOOLCHAIN_FILE --unset=DESTDIR "${CMAKE_COMMAND}" ${${step}}
    RESULT_VARIABLE status OUTPUT_VARIABLE log ERROR_VARIABLE log)
  if(status)
    message(FATAL_ERROR "myAnalysis failed to ${step}:\n${log}")
  endif()
endforeach()
include("${prefix}/lib/cmake/myAnalysis/myAnalysisConfig.cmake")
