include(Box2D)
add_subdirectory(atari)

qrush_layer(env SOURCES env_group.cpp timed_env.cpp rover.cpp cartpole.cpp acrobot.cpp mountain_car.cpp
  lunar_lander.cpp lander_world.cpp registry.cpp USES base atari LINKS box2d)
