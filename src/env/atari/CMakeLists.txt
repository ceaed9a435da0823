include(Ale)

# core/ stands in for parts of ALE's classes, and so works on their private members.
set(core core/cpu.cpp core/machine_state.cpp core/picture.cpp)
qrush_layer(atari SOURCES ale_emulator.cpp atari_env.cpp frame_shrinker.cpp ids.cpp ${core}
            USES base LINKS ale)
target_compile_options(qrush_atari PRIVATE -fno-access-control)
set_target_properties(qrush_atari PROPERTIES CXX_VISIBILITY_PRESET hidden)
