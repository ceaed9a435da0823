qrush_layer(replay SOURCES frame_store.cpp replay.cpp USES base)
