find_package(CLI11 REQUIRED)
pkg_check_modules(quern_shell_pc REQUIRED IMPORTED_TARGET libedit libutf8proc)

add_executable(quern_shell
  chart.cc dump.cc error_report.cc main.cc print.cc progress_bar.cc prompt.cc shell.cc terminal.cc)
# The server comes before the library that it calls, as a static link needs.
target_link_libraries(quern_shell PRIVATE quern_server)
quern_use_api(quern_shell)
target_link_libraries(quern_shell PRIVATE CLI11::CLI11 PkgConfig::quern_shell_pc)
set_target_properties(quern_shell PROPERTIES
  OUTPUT_NAME quern RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Optimizing CLI11 takes longer than all the rest of the shell.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)
