# 'myanalysis patch' maintains this folder. Cargo builds its Rust half.

include(cxx-bridge/Library.cmake)
myanalysis_build_rust()

add_llvm_component_library(LLVMMyAnalysis
  ${MYANALYSIS_SOURCES}
  cxx-bridge/cpp/hosts/InTree.cpp

  ADDITIONAL_HEADER_DIRS
  ${LLVM_MAIN_INCLUDE_DIR}/llvm/Transforms/MyAnalysis

  DEPENDS
  intrinsics_gen

  LINK_COMPONENTS
  Analysis
  BitReader
  BitWriter
  Core
  Demangle
  IPO
  Remarks
  Scalar
  Support
  TransformUtils
  )
myanalysis_configure(LLVMMyAnalysis)

if(NOT LLVM_INSTALL_TOOLCHAIN_ONLY)
  install(DIRECTORY "${LLVM_MAIN_INCLUDE_DIR}/myAnalysis" TYPE INCLUDE COMPONENT llvm-headers)
endif()
