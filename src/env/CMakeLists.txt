include(Box2D)
add_subdirectory(atari)

qrush_layer(env
  SOURCES env_group.cpp history.cpp registry.cpp timed_env.cpp acrobot.cpp cartpole.cpp lander_world.cpp
          lunar_lander.cpp mountain_car.cpp rover.cpp scenes.cpp
  USES base atari draw LINKS box2d)
