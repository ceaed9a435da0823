include(Box2D)
qrush_layer(env SOURCES env_group.cpp timed_env.cpp rover.cpp cartpole.cpp acrobot.cpp mountain_car.cpp
  lunar_lander.cpp lander_world.cpp USES base LINKS box2d)
