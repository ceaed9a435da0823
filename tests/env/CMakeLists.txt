qrush_test(env SOURCES classic_test.cpp conformance_test.cpp USES env LINKS box2d)

# tests/python plays the native environments through this.
add_executable(env_pipe env_pipe.cpp)
qrush_configure_target(env_pipe)
target_link_libraries(env_pipe PRIVATE qrush_env)

qrush_test(atari SOURCES atari_test.cpp USES env LINKS ZLIB::ZLIB)

add_executable(atari_trace atari_trace.cpp)
qrush_configure_target(atari_trace)
target_link_libraries(atari_trace PRIVATE qrush_env)
