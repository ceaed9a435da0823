qrush_test(io SOURCES io_test.cpp directory_test.cpp USES io)
