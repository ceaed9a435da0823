qrush_layer(env SOURCES env_group.cpp USES base)
