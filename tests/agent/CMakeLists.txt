qrush_test(agent SOURCES dqn_test.cpp pytorch_test.cpp USES agent)
qrush_test(allocation SOURCES allocation_test.cpp USES agent)
