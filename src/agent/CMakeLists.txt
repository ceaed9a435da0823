qrush_layer(agent
  SOURCES agent.cpp dqn.cpp fitted_q.cpp q_function.cpp q_learner.cpp q_network.cpp rollout.cpp
          target_network.cpp
  USES device env replay)
