# lib/myAnalysis.so and its header, for the LLVM that LLVM_CONFIG names.

set(LLVM_CONFIG llvm-config CACHE STRING "The llvm-config of the LLVM to build for")
foreach(question version includedir cxxflags assertion-mode)
  execute_process(COMMAND "${LLVM_CONFIG}" --${question}
    OUTPUT_VARIABLE llvm_${question} OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE status)
  if(status)
    message(FATAL_ERROR "Cannot run '${LLVM_CONFIG}' (${status}): set LLVM_CONFIG to an llvm-config")
  endif()
endforeach()
if(llvm_version VERSION_LESS 14 OR llvm_version VERSION_GREATER_EQUAL 23)
  message(FATAL_ERROR "${LLVM_CONFIG} is LLVM '${llvm_version}'; myAnalysis needs one from 14 to 22")
endif()

separate_arguments(llvm_flags UNIX_COMMAND "${llvm_cxxflags}")
list(FILTER llvm_flags INCLUDE REGEX "^(-D|-stdlib)")
list(JOIN llvm_flags " " llvm_flags)
string(APPEND CMAKE_CXX_FLAGS " ${llvm_flags}")

include("${CMAKE_CURRENT_SOURCE_DIR}/cxx-bridge/Library.cmake")
myanalysis_build_rust()
add_library(myanalysis-plugin MODULE ${MYANALYSIS_SOURCES} "${MYANALYSIS_BRIDGE}/cpp/hosts/Plugin.cpp")
myanalysis_configure(myanalysis-plugin)
myanalysis_link_as_plugin(myanalysis-plugin)
# Most of each file's time goes on LLVM's headers.
set_target_properties(myanalysis-plugin PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 6)
# Without RTTI, a host that was built without it can load us too. An LLVM without assertions
# lacks the checking code that its headers call unless NDEBUG is set.
add_library(myanalysis-flags INTERFACE)
target_include_directories(myanalysis-flags SYSTEM INTERFACE "${llvm_includedir}")
target_compile_options(myanalysis-flags INTERFACE -O2 -Wall -fno-rtti -fno-exceptions
  -fvisibility-inlines-hidden -ffunction-sections "$<IF:$<BOOL:${llvm_assertion-mode}>,-UNDEBUG,-DNDEBUG>")
target_link_libraries(myanalysis-plugin PRIVATE myanalysis-flags)

if(EXISTS "${llvm_includedir}/clang/Lex/Pragma.h")
  add_library(myanalysis-pragma OBJECT "${MYANALYSIS_BRIDGE}/cpp/hosts/PluginPragma.cpp")
  set_target_properties(myanalysis-pragma PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_STANDARD 17)
  target_include_directories(myanalysis-pragma PRIVATE "${MYANALYSIS_BRIDGE}/include")
  target_link_libraries(myanalysis-pragma PRIVATE myanalysis-flags)
  add_custom_command(OUTPUT Pragma.o DEPENDS myanalysis-pragma "$<TARGET_OBJECTS:myanalysis-pragma>"
    COMMAND "${CMAKE_OBJCOPY}" --wildcard "--weaken-symbol=*5clang*" "$<TARGET_OBJECTS:myanalysis-pragma>" Pragma.o
    VERBATIM)
  target_sources(myanalysis-plugin PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/Pragma.o")
else()
  message(WARNING "This plugin will not know '#pragma xTool': clang's headers are not in ${llvm_includedir}")
endif()

install(TARGETS myanalysis-plugin DESTINATION lib)
install(DIRECTORY "${MYANALYSIS_BRIDGE}/include/" DESTINATION include)

# The tools look for a plugin by major, so that one prefix can hold several.
string(REGEX MATCH "^[0-9]+" major "${llvm_version}")
file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/by-major")
file(CREATE_LINK ../../myAnalysis.so "${CMAKE_CURRENT_BINARY_DIR}/by-major/myAnalysis.so" SYMBOLIC)
install(DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/by-major/" DESTINATION lib/myAnalysis/${major})
