#pragma once

#include <array>
#include <cerrno>
#include <system_error>

/// What the files of this folder share. linux.cpp and darwin.cpp define the functions.
namespace qrush::os {

inline int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

bool is_main_thread();

/// Two connected sockets that no other program inherits.
std::array<int, 2> socket_pair();

char** environment();

}  // namespace qrush::os
