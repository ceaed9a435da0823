qrush_test(base SOURCES base_test.cpp USES base)
