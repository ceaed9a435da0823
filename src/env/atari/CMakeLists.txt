include(Ale)

qrush_layer(atari SOURCES ale_emulator.cpp atari_env.cpp frame_shrinker.cpp ids.cpp
            USES base LINKS ale ${CMAKE_DL_LIBS})
