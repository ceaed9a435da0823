# The command is a library, so that every front end has the same one.
qrush_layer(command
  SOURCES arguments.cpp command.cpp eval_report.cpp listing.cpp progress.cpp suite.cpp
          suite_plan.cpp suite_table.cpp
  USES train play report
  LINKS CLI11::CLI11)
target_include_directories(qrush_command INTERFACE .)
target_compile_definitions(qrush_command PRIVATE QRUSH_VERSION="${PROJECT_VERSION}")

add_executable(qrush main.cpp)
qrush_configure_target(qrush)
target_link_libraries(qrush PRIVATE qrush_command)
