#include <dlfcn.h>
#include <link.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <random>

#include "os/files.h"
#include "os/posix/system.h"
#include "os/process.h"

namespace qrush::os {

namespace fs = std::filesystem;

bool is_main_thread() { return syscall(SYS_gettid) == getpid(); }

std::array<int, 2> socket_pair() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()));
  return ends;
}

char** environment() { return environ; }

fs::path OpenDirectory::route() const {
  const fs::path link = "/proc/self/fd/" + std::to_string(number_);
  return access(link.c_str(), F_OK) == 0 ? link : opened_at_;
}

fs::path OpenDirectory::location() const {
  std::error_code unknown;
  const fs::path now = fs::read_symlink("/proc/self/fd/" + std::to_string(number_), unknown);
  return unknown ? opened_at_ : now;
}

std::optional<bool> OpenDirectory::is_open_in(const std::string& process,
                                              const std::string& number) const {
  const fs::path link = "/proc/" + process + "/fd/" + number;
  if (access(link.c_str(), F_OK) != 0 && errno != ENOENT) return std::nullopt;
  std::error_code ignored;
  return fs::equivalent(link, route(), ignored);
}

std::string machine_name() {
  constexpr size_t kBootCharacters = 13;
  static const std::string name = [] {
    struct stat processes{};
    stat("/proc/self/ns/pid", &processes);
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    if (boot.empty()) boot = std::to_string(std::random_device()());  // No other can be seen.
    return boot.substr(0, kBootCharacters) + "-" + std::to_string(processes.st_ino);
  }();
  return name;
}

fs::path own_binary() {
  static const char kSomewhereInIt = 0;
  Dl_info info{};
  link_map* library = nullptr;
  dladdr1(&kSomewhereInIt, &info, reinterpret_cast<void**>(&library), RTLD_DL_LINKMAP);
  // An executable has no name here, and `info` has only what was typed to start it.
  const bool is_library = library != nullptr && library->l_name[0] != '\0';
  return fs::weakly_canonical(is_library ? library->l_name : "/proc/self/exe");
}

int allowed_cores() {
  cpu_set_t mask;
  return sched_getaffinity(0, sizeof(mask), &mask) == 0
             ? CPU_COUNT(&mask)
             : static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
}

std::string window_system() {
  if (!environment_variable("DISPLAY").empty()) return "x11";
  return environment_variable("WAYLAND_DISPLAY").empty() ? "" : "wayland";
}

}  // namespace qrush::os
