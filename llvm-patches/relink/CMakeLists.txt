# A patched opt, clang and lld in minutes: compiles the files that the series touches, and the tools'
# own, and links them ahead of an installed LLVM's static libraries. That is sound only while the
# series changes no class layout and no TableGen numbering. scripts/toolchain runs this.
cmake_minimum_required(VERSION 3.20)
project(relink LANGUAGES C CXX)

foreach(question version includedir libdir cxxflags libfiles system-libs)
  execute_process(COMMAND "${LLVM_CONFIG}" --link-static --${question}
    OUTPUT_VARIABLE llvm_${question} OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(llvm_${question} UNIX_COMMAND "${llvm_${question}}")
endforeach()
string(REGEX MATCH "^[0-9]+" LLVM_VERSION_MAJOR "${llvm_version}")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")

# Debian has patches of its own, so its headers win over all but those that ours touch.
file(GLOB patches CONFIGURE_DEPENDS "../${LLVM_VERSION_MAJOR}/*.patch")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${patches})
set(touched llvm/lib/Analysis/DependenceOracle.cpp)
foreach(patch ${patches})
  file(STRINGS "${patch}" lines REGEX "^\\+\\+\\+ b/")
  list(TRANSFORM lines REPLACE "^\\+\\+\\+ b/" "")
  list(APPEND touched ${lines})
endforeach()
list(REMOVE_DUPLICATES touched)
foreach(file ${touched})
  if(file MATCHES "^[a-z]+/(include/.*)")
    configure_file("${SOURCE}/${file}" "${CMAKE_MATCH_1}" COPYONLY)
  elseif(file MATCHES "^([a-z]+)/lib/.*\\.cpp$")
    list(APPEND ${CMAKE_MATCH_1}_sources "${SOURCE}/${file}")
  endif()
endforeach()
include_directories(SYSTEM "${CMAKE_BINARY_DIR}/include" ${llvm_includedir})
list(FILTER llvm_cxxflags INCLUDE REGEX "^-(D|std|f)")
add_compile_options(${llvm_cxxflags} -DNDEBUG -fno-rtti -w -fPIC "-idirafter${SOURCE}/llvm/include")

set(component "${SOURCE}/llvm/lib/Transforms/MyAnalysis")
include("${component}/cxx-bridge/Library.cmake")
myanalysis_build_rust()
add_library(component STATIC ${MYANALYSIS_SOURCES} "${MYANALYSIS_BRIDGE}/cpp/hosts/InTree.cpp")
myanalysis_configure(component)
target_compile_options(component PRIVATE -O2 -std=c++17)
set_target_properties(component PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_library(hooks OBJECT ${llvm_sources})

function(add_tool name folder)
  file(GLOB sources "${SOURCE}/${folder}/*.cpp")
  # Later majors generate a tool's main().
  file(STRINGS "${SOURCE}/${folder}/CMakeLists.txt" generates REGEX GENERATE_DRIVER)
  if(generates)
    set(TOOL_NAME ${name})
    file(GLOB template "${SOURCE}/llvm/cmake/*driver-template.cpp.in" "${SOURCE}/llvm/cmake/modules/*driver-template.cpp.in")
    configure_file("${template}" ${name}-main.cpp)
    list(APPEND sources "${CMAKE_BINARY_DIR}/${name}-main.cpp")
  endif()
  add_executable(${name} ${sources} ${${name}_sources})
  file(GLOB own_libraries "${llvm_libdir}/lib${name}[A-Z]*.a")
  target_link_libraries(${name} PRIVATE hooks component ${own_libraries} ${llvm_libfiles} ${llvm_system-libs} -pthread)
  # lld resolves archives in any order. Plugins take LLVM's symbols from the tool.
  target_link_options(${name} PRIVATE "-B${llvm_libdir}/../bin" -fuse-ld=lld -rdynamic)
endfunction()

add_tool(opt llvm/tools/opt)
add_tool(clang clang/tools/driver)
add_tool(lld lld/tools/lld)

file(MAKE_DIRECTORY "${CMAKE_BINARY_DIR}/bin" "${CMAKE_BINARY_DIR}/lib")
file(CREATE_LINK clang "${CMAKE_BINARY_DIR}/bin/clang++" SYMBOLIC)
file(CREATE_LINK lld "${CMAKE_BINARY_DIR}/bin/ld.lld" SYMBOLIC)
file(CREATE_LINK "${llvm_libdir}/clang" "${CMAKE_BINARY_DIR}/lib/clang" SYMBOLIC)
