qrush_layer(agent
  SOURCES a3c.cpp agent.cpp cql.cpp device_check.cpp dqn.cpp explorer.cpp fitted_q.cpp footprint.cpp
          pqn.cpp q_agent.cpp rollout.cpp scaling.cpp setup.cpp
  USES device env replay)
