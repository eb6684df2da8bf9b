# myAnalysis inside the build of an unpatched LLVM: linked into its tools with
# LLVM_MYANALYSIS_LINK_INTO_TOOLS, and otherwise a plugin beside them.

include("${CMAKE_CURRENT_SOURCE_DIR}/cxx-bridge/Library.cmake")
myanalysis_build_rust()

if(LLVM_MYANALYSIS_LINK_INTO_TOOLS)
  add_llvm_pass_plugin(myAnalysis ${MYANALYSIS_SOURCES} "${MYANALYSIS_BRIDGE}/cpp/hosts/LinkedIn.cpp"
    PARTIAL_SOURCES_INTENDED DEPENDS intrinsics_gen LINK_COMPONENTS Analysis BitWriter Core Demangle IPO Passes Remarks Scalar Support TransformUtils)
else()
  add_llvm_pass_plugin(myAnalysis ${MYANALYSIS_SOURCES} "${MYANALYSIS_BRIDGE}/cpp/hosts/Plugin.cpp"
    PARTIAL_SOURCES_INTENDED DEPENDS intrinsics_gen)
  myanalysis_link_as_plugin(myAnalysis)
endif()
myanalysis_configure(myAnalysis)
install(DIRECTORY "${MYANALYSIS_BRIDGE}/include/" TYPE INCLUDE COMPONENT llvm-headers)
