qrush_test(io SOURCES io_test.cpp USES io)
