qrush_layer(agent
  SOURCES a3c.cpp agent.cpp device_check.cpp dqn.cpp fitted_q.cpp q_function.cpp q_learner.cpp
          q_network.cpp rollout.cpp setup.cpp target_network.cpp
  USES device env replay)
