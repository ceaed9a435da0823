qrush_test(device SOURCES network_test.cpp USES device env LINKS hwy::hwy)
target_compile_definitions(test_device PRIVATE $<TARGET_PROPERTY:qrush_device,COMPILE_DEFINITIONS>)
