qrush_layer(replay SOURCES frame_store.cpp priorities.cpp replay.cpp USES base)
