qrush_test(replay SOURCES replay_test.cpp USES replay)
