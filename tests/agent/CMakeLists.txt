qrush_test(agent SOURCES a3c_test.cpp device_test.cpp dqn_test.cpp scaling_test.cpp USES agent policy)
qrush_test(allocation SOURCES allocation_test.cpp USES agent)
