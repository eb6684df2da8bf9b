add_library(signal STATIC echo.c setting.c answer.S unused.c)
add_library(mixed::signal ALIAS signal)
target_include_directories(signal PUBLIC .)
set_source_files_properties(setting.c PROPERTIES COMPILE_DEFINITIONS SETTING=7)
