qrush_test(env SOURCES classic_test.cpp conformance_test.cpp USES env LINKS box2d)

# tests/python plays the native environments through this.
add_executable(env_pipe env_pipe.cpp)
qrush_configure_target(env_pipe)
target_link_libraries(env_pipe PRIVATE qrush_env)
