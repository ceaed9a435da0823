qrush_test(device SOURCES network_test.cpp USES device env LINKS hwy::hwy)
