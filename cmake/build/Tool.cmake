# bin/myanalysis, the CMake package, and the kit from which its 'patch' command works.

add_custom_target(myanalysis-cli ALL COMMAND ${MYANALYSIS_CARGO_BUILD} --quiet --package myanalysis VERBATIM)
add_dependencies(myanalysis-cli myanalysis-rust)
install(PROGRAMS "${MYANALYSIS_CARGO_OUTPUT}/myanalysis" DESTINATION bin)

include(CMakePackageConfigHelpers)
file(STRINGS Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version}")
write_basic_package_version_file("${CMAKE_CURRENT_BINARY_DIR}/myAnalysisConfigVersion.cmake"
  VERSION ${version} COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(DIRECTORY cmake/package/ DESTINATION lib/cmake/myAnalysis)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/myAnalysisConfigVersion.cmake" DESTINATION lib/cmake/myAnalysis)
install(FILES LICENSE DESTINATION share/doc/myanalysis)

set(kit share/myAnalysis/llvm-patches)
set(component ${kit}/tree/llvm/lib/Transforms/MyAnalysis)
install(CODE "file(REMOVE_RECURSE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${kit}\")")
file(GLOB series CONFIGURE_DEPENDS LIST_DIRECTORIES true llvm-patches/[0-9]*)
install(DIRECTORY ${series} llvm-patches/tree DESTINATION ${kit})
install(DIRECTORY cxx-bridge/include/ DESTINATION ${kit}/tree/llvm/include)
install(DIRECTORY rust-pass cxx-bridge DESTINATION ${component} PATTERN include EXCLUDE)

# In LLVM's tree the workspace has only the pass's two crates, and the lock only what they need.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Cargo.toml)
file(READ Cargo.toml manifest)
string(REGEX REPLACE "members = [^]]*]" [=[members = ["cxx-bridge", "rust-pass"]]=] manifest "${manifest}")
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/component/Cargo.toml" "${manifest}")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/component/Cargo.toml" Cargo.lock DESTINATION ${component})
install(CODE "execute_process(COMMAND \"${MYANALYSIS_CARGO}\" update --workspace --offline --quiet
  --manifest-path \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${component}/Cargo.toml\" COMMAND_ERROR_IS_FATAL ANY)")
