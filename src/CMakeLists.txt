# Lowest layer first. Each uses only those above it in this list.
add_subdirectory(base)
add_subdirectory(nn)
add_subdirectory(device)
add_subdirectory(replay)
add_subdirectory(env)
add_subdirectory(agent)
add_subdirectory(io)
add_subdirectory(run)
