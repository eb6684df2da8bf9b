# What every build of the pass shares: the plugin, LLVM's component, and LLVM's external project.
#
#   myanalysis_build_rust()             once, before the target
#   add_...(target ${MYANALYSIS_SOURCES} ...)
#   myanalysis_configure(target)

set(MYANALYSIS_BRIDGE "${CMAKE_CURRENT_LIST_DIR}")
if(NOT MYANALYSIS_WORKSPACE)
  get_filename_component(MYANALYSIS_WORKSPACE "${MYANALYSIS_BRIDGE}" DIRECTORY)
endif()

set(MYANALYSIS_VENDORED_CRATES "" CACHE PATH "The output of 'cargo vendor', to build myAnalysis offline")
set(MYANALYSIS_RUST_TARGET "" CACHE STRING "Rust's target triple for myAnalysis, when cross-compiling")
set(MYANALYSIS_CARGO_TARGET_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds myAnalysis")

find_program(MYANALYSIS_CARGO cargo HINTS "$ENV{CARGO_HOME}/bin" "$ENV{HOME}/.cargo/bin")
if(NOT MYANALYSIS_CARGO)
  message(FATAL_ERROR "myAnalysis needs Rust: put cargo on the PATH, or set MYANALYSIS_CARGO")
endif()
if(CMAKE_CROSSCOMPILING AND NOT MYANALYSIS_RUST_TARGET)
  message(FATAL_ERROR "To cross-compile myAnalysis, set MYANALYSIS_RUST_TARGET to Rust's triple")
endif()

# The glue that cargo compiles must agree with our C++ on the target and the standard library.
separate_arguments(abi_flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
list(FILTER abi_flags INCLUDE REGEX "^(-stdlib=|-D_GLIBCXX_USE_CXX11_ABI|--sysroot=|--gcc-toolchain=)")
if(CMAKE_SYSROOT)
  list(APPEND abi_flags "--sysroot=${CMAKE_SYSROOT}")
endif()
list(JOIN abi_flags " " abi_flags)

set(MYANALYSIS_CARGO_BUILD
  "${CMAKE_COMMAND}" -E env "CARGO_TARGET_DIR=${MYANALYSIS_CARGO_TARGET_DIR}"
  "CC=${CMAKE_C_COMPILER}" "CXX=${CMAKE_CXX_COMPILER}" "CXXFLAGS=${abi_flags}"
  "${MYANALYSIS_CARGO}" build --release --locked --manifest-path "${MYANALYSIS_WORKSPACE}/Cargo.toml")
if(MYANALYSIS_VENDORED_CRATES)
  list(APPEND MYANALYSIS_CARGO_BUILD --offline --config "source.crates-io.replace-with='vendored'"
    --config "source.vendored.directory='''${MYANALYSIS_VENDORED_CRATES}'''")
endif()
if(MYANALYSIS_RUST_TARGET)
  list(APPEND MYANALYSIS_CARGO_BUILD --target "${MYANALYSIS_RUST_TARGET}")
endif()
set(MYANALYSIS_CARGO_OUTPUT "${MYANALYSIS_CARGO_TARGET_DIR}/${MYANALYSIS_RUST_TARGET}/release")

# Makes the Rust half one object file, so that a library which holds it is complete in itself.
# Only the members that we use are taken: the rest include Rust's own copies of libm's functions.
# Rust's runtime and mimalloc become private, as a host may have its own. Rust's bitcode goes, as an
# archiver's older LLVM plugin aborts on it.
macro(myanalysis_build_rust)
  file(GLOB_RECURSE rust_sources CONFIGURE_DEPENDS
    "${MYANALYSIS_WORKSPACE}/rust-pass/*.rs" "${MYANALYSIS_WORKSPACE}/rust-pass/Cargo.toml"
    "${MYANALYSIS_WORKSPACE}/cxx-bridge/*.rs" "${MYANALYSIS_WORKSPACE}/cxx-bridge/Cargo.toml")
  set(rust_object "${CMAKE_CURRENT_BINARY_DIR}/Rust.o")
  set(generated "${MYANALYSIS_CARGO_TARGET_DIR}/${MYANALYSIS_RUST_TARGET}/cxxbridge")
  set(MYANALYSIS_GENERATED "${CMAKE_CURRENT_BINARY_DIR}/generated")
  set(bridge_header "${MYANALYSIS_GENERATED}/cxx-bridge/src/ffi.rs.h")
  set(runtime_header "${MYANALYSIS_GENERATED}/rust/cxx.h")
  # An older lld learns the target only from an object file, never from an archive.
  file(GENERATE OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/Empty.cpp" CONTENT "")
  add_library(myanalysis-empty OBJECT "${CMAKE_CURRENT_BINARY_DIR}/Empty.cpp")
  target_compile_options(myanalysis-empty PRIVATE -fno-lto)
  add_custom_command(OUTPUT "${rust_object}"
    BYPRODUCTS "${bridge_header}" "${runtime_header}"
    COMMAND ${MYANALYSIS_CARGO_BUILD} --package cxx-bridge
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${generated}/cxx-bridge/src/ffi.rs.h" "${bridge_header}"
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${generated}/rust/cxx.h" "${runtime_header}"
    COMMAND "${CMAKE_LINKER}" -r -S -u LLVMGetMyAnalysisVersion -o "${rust_object}"
      "$<TARGET_OBJECTS:myanalysis-empty>" "${MYANALYSIS_CARGO_OUTPUT}/libcxx_bridge.a"
    COMMAND "${CMAKE_OBJCOPY}" --remove-section=.llvmbc --remove-section=.llvmcmd --wildcard
      -L "mi_*" -L "_mi_*" -L "__mi_*" -L "rust_*" -L "_rust_*" -L "_R*" -L "_ZN*17h*" -L "anon.*" -L __popcountdi2 "${rust_object}"
    DEPENDS ${rust_sources} "${MYANALYSIS_WORKSPACE}/Cargo.toml" "${MYANALYSIS_WORKSPACE}/Cargo.lock"
      "${MYANALYSIS_WORKSPACE}/cxx-bridge/cpp/Bridge.h" myanalysis-empty "$<TARGET_OBJECTS:myanalysis-empty>"
    COMMENT "Building the Rust half of myAnalysis"
    VERBATIM)
  add_custom_target(myanalysis-rust DEPENDS "${rust_object}")
  set_source_files_properties("${rust_object}" PROPERTIES EXTERNAL_OBJECT TRUE GENERATED TRUE)
  file(GLOB MYANALYSIS_SOURCES CONFIGURE_DEPENDS "${MYANALYSIS_BRIDGE}/cpp/*.cpp")
  set(MYANALYSIS_RUST_OBJECT "${rust_object}")
endmacro()

function(myanalysis_configure target)
  # In some builds LLVM compiles a library's sources in a target of their own.
  foreach(part ${target} obj.${target})
    if(TARGET ${part})
      add_dependencies(${part} myanalysis-rust)
      target_include_directories(${part} PRIVATE "${MYANALYSIS_BRIDGE}/cpp" "${MYANALYSIS_BRIDGE}/include")
      target_include_directories(${part} SYSTEM PRIVATE "${MYANALYSIS_GENERATED}")
      set_target_properties(${part} PROPERTIES CXX_STANDARD 17 CXX_STANDARD_REQUIRED ON)
    endif()
  endforeach()
  target_sources(${target} PRIVATE "${MYANALYSIS_RUST_OBJECT}")
endfunction()

# LLVM's symbols come from the host. They are bound late, so that the wrong major gets a message.
function(myanalysis_link_as_plugin target)
  # One strong reference, in any file, would undo the weak ones that this header declares.
  target_compile_options(${target} PRIVATE "SHELL:-include \"${MYANALYSIS_BRIDGE}/cpp/Compat.h\"")
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS} -pthread)
  target_link_options(${target} PRIVATE "LINKER:--version-script,${MYANALYSIS_BRIDGE}/exports.map"
    LINKER:-soname,myAnalysis.so,--gc-sections,-z,lazy)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME myAnalysis
    LINK_DEPENDS "${MYANALYSIS_BRIDGE}/exports.map")
endfunction()
