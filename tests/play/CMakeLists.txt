qrush_test(play SOURCES play_test.cpp USES play train)
