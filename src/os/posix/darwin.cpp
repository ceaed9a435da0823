#include <crt_externs.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include "os/files.h"
#include "os/posix/system.h"
#include "os/process.h"

namespace qrush::os {

namespace fs = std::filesystem;

bool is_main_thread() { return pthread_main_np() != 0; }

std::array<int, 2> socket_pair() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()));
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  return ends;
}

char** environment() { return *_NSGetEnviron(); }

fs::path OpenDirectory::route() const { return location(); }

fs::path OpenDirectory::location() const {
  std::array<char, MAXPATHLEN> path{};
  return fcntl(number_, F_GETPATH, path.data()) == 0 ? fs::path(path.data()) : opened_at_;
}

std::optional<bool> OpenDirectory::is_open_in(const std::string&, const std::string&) const {
  return std::nullopt;
}

std::string machine_name() {
  std::array<char, 64> boot{};
  size_t bytes = boot.size() - 1;
  checked(sysctlbyname("kern.bootsessionuuid", boot.data(), &bytes, nullptr, 0));
  return boot.data();
}

fs::path own_binary() {
  static const char kSomewhereInIt = 0;
  Dl_info info{};
  dladdr(&kSomewhereInIt, &info);
  return fs::weakly_canonical(info.dli_fname);
}

int allowed_cores() { return static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)); }

std::string window_system() { return "cocoa"; }

}  // namespace qrush::os
