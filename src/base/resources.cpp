#include "base/resources.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "base/text.h"
#include "os/process.h"

// Control groups and /proc are Linux's. Elsewhere their files are missing, and so set no limit.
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

bool lists(const std::string& items, std::string_view item) {
  return ("," + items + ",").contains(formatted(",{},", item));
}

/// Where a tree of control groups is mounted, and which of its groups is at the top there.
struct Mount {
  fs::path place;
  fs::path top = "/";
};

// Version 1 has a tree for each controller. Version 2 has one for all, and names none.
Mount mount_of(const fs::path& root, std::string_view controller) {
  Mount mount{fs::path("/sys/fs/cgroup") / controller};
  std::ifstream in(root / "proc/self/mountinfo");
  for (std::string line; std::getline(in, line);) {
    std::string ignored;
    std::string top;
    std::string place;
    std::string type;
    std::string options;
    std::istringstream words(line);
    words >> ignored >> ignored >> ignored >> top >> place;
    while (words >> ignored && ignored != "-") continue;
    words >> type >> ignored >> options;
    if (controller.empty() ? type == "cgroup2" : type == "cgroup" && lists(options, controller)) {
      mount = {place, top};
    }
  }
  return mount;
}

// The process's control group in one tree, and its ancestors, any of which may set a limit.
std::vector<fs::path> control_groups(const fs::path& root, std::string_view controller = "") {
  const Mount mount = mount_of(root, controller);
  std::vector<fs::path> groups{root / mount.place.relative_path()};
  std::ifstream in(root / "proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string group;
  while (std::getline(in, number, ':') && std::getline(in, controllers, ':') &&
         std::getline(in, group)) {
    if (!lists(controllers, controller)) continue;
    for (const fs::path& part : fs::path(group).lexically_relative(mount.top)) {
      if (part == "..") break;
      groups.push_back(groups.back() / part);
    }
  }
  return groups;
}

}  // namespace

int available_cores(const fs::path& root) {
  double cores = os::allowed_cores();
  const auto cap = [&](std::optional<double> quota, std::optional<double> period) {
    if (quota && period) cores = std::min(cores, std::ceil(*quota / *period));
  };
  for (const fs::path& group : control_groups(root)) {
    cap(number_at(group / "cpu.max"), number_at(group / "cpu.max", 1));
  }
  for (const fs::path& group : control_groups(root, "cpu")) {
    cap(number_at(group / "cpu.cfs_quota_us"), number_at(group / "cpu.cfs_period_us"));
  }
  return std::max(static_cast<int>(cores), 1);
}

uint64_t available_memory_bytes(const fs::path& root) {
  const os::MemoryLimits limits = os::memory_limits();
  double bytes = 1024 * number_after(root / "proc/meminfo", "MemAvailable:")
                            .value_or(static_cast<double>(limits.machine_bytes) / 1024);
  const auto cap = [&](std::optional<double> limit, double taken) {
    if (limit) bytes = std::min(bytes, std::max(*limit - taken, 0.0));
  };
  // Only anonymous and shared memory count as taken: the page cache gives way.
  const auto counted = [](const fs::path& group, const std::string& label) {
    return number_after(group / "memory.stat", label).value_or(0);
  };
  for (const fs::path& group : control_groups(root)) {
    const double taken = counted(group, "anon") + counted(group, "shmem");
    cap(number_at(group / "memory.max"), taken);
    cap(number_at(group / "memory.high"), taken);
  }
  for (const fs::path& group : control_groups(root, "memory")) {
    const double taken = counted(group, "total_rss") + counted(group, "total_shmem");
    cap(number_at(group / "memory.limit_in_bytes"), taken);
    // This one also tells of the ancestors that a container cannot see.
    cap(number_after(group / "memory.stat", "hierarchical_memory_limit"), taken);
  }
  const auto in_use = [&](const std::string& label) {
    return 1024 * number_after(root / "proc/self/status", label).value_or(0);
  };
  if (limits.address_space_bytes) cap(limits.address_space_bytes, in_use("VmSize:"));
  if (limits.data_bytes) cap(limits.data_bytes, in_use("VmData:"));
  return static_cast<uint64_t>(bytes);
}

}  // namespace qrush
