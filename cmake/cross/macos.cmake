# Zig carries Clang, its C++ library, and the headers and link stubs of macOS.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_CXX_COMPILER python-zig c++ -target aarch64-macos.14.0)
set(CMAKE_INSTALL_NAME_TOOL true CACHE FILEPATH "Nothing built here has an install name to change")
# Its float.h is cut short if math.h includes it first, and is whole only with extensions.
set(CMAKE_CXX_FLAGS_INIT "-U__STRICT_ANSI__ -include float.h")
