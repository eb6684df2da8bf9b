# Asks 'myanalysis flags', and gives its answer to a target.

# The result is one SHELL: option that can stand inside a generator expression.
function(_myanalysis_flags target compiler result)
  string(MD5 key "${compiler};${ARGN}")
  get_property(flags GLOBAL PROPERTY _MYANALYSIS_FLAGS_${key})
  if(NOT flags)
    get_property(tool TARGET myAnalysis::myanalysis PROPERTY IMPORTED_LOCATION)
    execute_process(COMMAND "${tool}" flags "--clang=${compiler}" ${ARGN} RESULT_VARIABLE status
      OUTPUT_VARIABLE flags OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_VARIABLE messages ERROR_STRIP_TRAILING_WHITESPACE)
    if(status)
      message(FATAL_ERROR "myanalysis_enable(${target}) failed (${status}).\n${messages}\n"
        "To change compilers, configure a fresh build folder with CMAKE_C_COMPILER and CMAKE_CXX_COMPILER.")
    elseif(messages)
      message(STATUS "myAnalysis: ${messages}")
    endif()
    string(REPLACE "<semicolon>" "\\;" flags "${flags}")
    string(REPLACE ">" "$<ANGLE-R>" flags "${flags}")
    string(REGEX REPLACE "(\\$<TARGET_FILE:[^$]*)\\$<ANGLE-R>" "\\1>" flags "${flags}")
    set_property(GLOBAL PROPERTY _MYANALYSIS_FLAGS_${key} "${flags}")
  endif()
  set(${result} "SHELL:${flags}" PARENT_SCOPE)
endfunction()

function(_myanalysis_add_compile_flags target when)
  _myanalysis_languages(${target} languages)
  foreach(language IN LISTS languages)
    _myanalysis_flags(${target} "${CMAKE_${language}_COMPILER}" flags ${ARGN})
    set_property(TARGET ${target} APPEND PROPERTY
      COMPILE_OPTIONS "$<$<AND:${when},$<COMPILE_LANGUAGE:${language}>>:${flags}>")
  endforeach()
  # 'myanalysis report' reads the build folder's compile_commands.json.
  set_property(TARGET ${target} PROPERTY EXPORT_COMPILE_COMMANDS ON)
endfunction()

function(_myanalysis_add_link_flags target when link_inputs)
  _myanalysis_link_compiler(${target} compiler)
  _myanalysis_flags(${target} "${compiler}" flags --link ${ARGN})
  # A static library's bitcode is optimised in the links of those who use it.
  get_property(type TARGET ${target} PROPERTY TYPE)
  set(whose "")
  if(type MATCHES "STATIC|OBJECT")
    set(whose INTERFACE_)
  endif()
  set(condition "$<AND:${when},$<LINK_LANGUAGE:C,CXX>>")
  set_property(TARGET ${target} APPEND PROPERTY ${whose}LINK_OPTIONS "$<BUILD_INTERFACE:$<${condition}:${flags}>>")
  list(TRANSFORM link_inputs REPLACE "(.+)" "$<BUILD_INTERFACE:\\1>")
  set_property(TARGET ${target} APPEND PROPERTY ${whose}LINK_DEPENDS ${link_inputs})
endfunction()
