qrush_layer(env SOURCES env_group.cpp timed_env.cpp rover.cpp USES base)
