qrush_layer(replay SOURCES frame_store.cpp play_log.cpp priorities.cpp replay.cpp USES base)
