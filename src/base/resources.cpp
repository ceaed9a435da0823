#include "base/resources.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

namespace qrush {
namespace {

namespace fs = std::filesystem;

// The number that is word `index` of a file. A missing file and "max" both mean no limit.
std::optional<double> number_at(const fs::path& file, int index = 0) {
  std::ifstream in(file);
  double value = 0;
  for (int i = 0; i <= index; ++i) in >> value;
  return in && value >= 0 ? std::optional(value) : std::nullopt;
}

std::optional<double> number_after(const fs::path& file, const std::string& label) {
  std::ifstream in(file);
  double value = 0;
  for (std::string word; in >> word;) {
    if (word == label && in >> value) return value;
  }
  return std::nullopt;
}

// The process's control group and its ancestors, any of which may set a limit.
std::vector<fs::path> control_groups(const fs::path& root) {
  std::vector<fs::path> groups{root / "sys/fs/cgroup"};
  std::ifstream in(root / "proc/self/cgroup");
  for (std::string line; std::getline(in, line);) {
    if (!line.starts_with("0::/")) continue;
    for (const fs::path& part : fs::path(line.substr(4))) groups.push_back(groups.back() / part);
  }
  return groups;
}

}  // namespace

int available_cores(const fs::path& root) {
  cpu_set_t mask;
  int cores = sched_getaffinity(0, sizeof(mask), &mask) == 0
                  ? CPU_COUNT(&mask)
                  : static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  const auto cap = [&](std::optional<double> quota, std::optional<double> period) {
    if (quota && period) cores = std::min(cores, static_cast<int>(std::ceil(*quota / *period)));
  };
  for (const fs::path& group : control_groups(root)) {
    cap(number_at(group / "cpu.max"), number_at(group / "cpu.max", 1));
  }
  const fs::path version1 = root / "sys/fs/cgroup/cpu";
  cap(number_at(version1 / "cpu.cfs_quota_us"), number_at(version1 / "cpu.cfs_period_us"));
  return std::max(cores, 1);
}

uint64_t available_memory_bytes(const fs::path& root) {
  const double physical_kib =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(getpagesize()) / 1024;
  double bytes = 1024 * number_after(root / "proc/meminfo", "MemAvailable:").value_or(physical_kib);
  // Only anonymous memory counts as taken: the page cache gives way.
  const auto cap = [&](std::optional<double> limit, std::optional<double> taken) {
    if (limit) bytes = std::min(bytes, std::max(*limit - taken.value_or(0), 0.0));
  };
  for (const fs::path& group : control_groups(root)) {
    cap(number_at(group / "memory.max"), number_after(group / "memory.stat", "anon"));
  }
  const fs::path version1 = root / "sys/fs/cgroup/memory";
  cap(number_at(version1 / "memory.limit_in_bytes"),
      number_after(version1 / "memory.stat", "total_rss"));
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    cap(static_cast<double>(limit.rlim_cur),
        1024 * number_after(root / "proc/self/status", "VmSize:").value_or(0));
  }
  return static_cast<uint64_t>(bytes);
}

}  // namespace qrush
