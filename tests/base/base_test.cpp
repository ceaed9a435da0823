#include <gtest/gtest.h>
#ifdef __linux__
#include <sys/resource.h>
#endif

#include <array>

#include "base/memory_archive.h"
#include "base/random.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "support/temp_dir.h"

namespace qrush {
namespace {

TEST(Random, MatchesPublishedSplitMix64) {
  Random random(0);
  EXPECT_EQ(random.bits(), 0xE220A8397B1DCDAF);
  EXPECT_EQ(random.bits(), 0x6E789E6AA1B965F4);
}

TEST(Random, StreamsOfSeedZeroDiffer) {
  EXPECT_NE(Random(0, Stream::kEnv, 0).bits(), Random(0, Stream::kEnv, 1).bits());
  EXPECT_NE(Random(0, Stream::kEnv).bits(), Random(0, Stream::kSampler).bits());
}

TEST(Archive, RestoresWhatItSaved) {
  std::vector<std::string> names{"left", ""};
  std::array<float, 2> position{1.5F, -2};
  bool landed = true;
  MemoryWriter writer;
  writer(names, position, landed);

  decltype(names) names_read;
  decltype(position) position_read{};
  bool landed_read = false;
  MemoryReader reader(writer.buffer());
  reader(names_read, position_read, landed_read);
  EXPECT_EQ(names_read, names);
  EXPECT_EQ(position_read, position);
  EXPECT_TRUE(landed_read);
  EXPECT_THROW(reader(landed_read), Error);
}

TEST(Archive, RefusesALengthBeyondTheInput) {
  uint64_t huge = uint64_t{1} << 60;
  MemoryWriter writer;
  writer(huge);
  std::vector<float> values;
  MemoryReader reader(writer.buffer());
  EXPECT_THROW(reader(values), Error);
}

TEST(ThreadPool, RunsEveryNestedTaskOnce) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    std::array<std::array<int, 13>, 7> calls{};
    for (int round = 0; round < 200; ++round) {
      pool.for_each(7, true,
                    [&](int i) { pool.for_each(13, true, [&](int j) { ++calls[i][j]; }); });
    }
    for (const auto& row : calls) {
      for (const int count : row) EXPECT_EQ(count, 200);
    }
  }
}

TEST(ThreadPool, RunsATaskAsideWhileTheCallerGoesOnAndRethrows) {
  ThreadPool pool(2);
  std::atomic<bool> caller_went_on = false;
  const auto task = [&] {
    caller_went_on.wait(false);
    throw Error("failed");
  };
  ThreadPool::Aside aside(pool);
  aside.start(true, task);
  caller_went_on = true;
  caller_went_on.notify_one();
  EXPECT_THROW(aside.join(), Error);
  EXPECT_NO_THROW(aside.join());
}

TEST(Resources, RespectsAContainersLimits) {
  const testing::TempDir root;
  root.write("proc/self/cgroup", "0::/jobs/ours\n");
  root.write("proc/meminfo", "MemTotal: 9000000 kB\nMemAvailable: 8000000 kB\n");
  root.write("sys/fs/cgroup/jobs/ours/cpu.max", "max 100000\n");
  EXPECT_EQ(available_memory_bytes(root.path()), 8'192'000'000);

  root.write("sys/fs/cgroup/jobs/cpu.max", "50000 100000\n");
  root.write("sys/fs/cgroup/jobs/memory.max", "3000000\n");
  root.write("sys/fs/cgroup/jobs/memory.stat", "anon 1000000\nfile 1500000\n");
  EXPECT_EQ(available_cores(root.path()), 1);
  EXPECT_EQ(available_memory_bytes(root.path()), 2'000'000);

  root.write("sys/fs/cgroup/jobs/ours/memory.high", "900000\n");
  root.write("sys/fs/cgroup/jobs/ours/memory.stat", "anon 100000\nshmem 200000\n");
  EXPECT_EQ(available_memory_bytes(root.path()), 600'000);
}

TEST(Resources, RespectsEveryAncestorInVersionOneOfControlGroups) {
  const testing::TempDir root;
  root.write("proc/self/cgroup",
             "5:cpuset:/\n4:cpu,cpuacct:/slurm/job/step\n3:memory:/slurm/job/step\n0::/\n");
  root.write("sys/fs/cgroup/memory/slurm/job/step/memory.limit_in_bytes", "9223372036854771712\n");
  root.write("sys/fs/cgroup/memory/slurm/job/memory.limit_in_bytes", "5000000\n");
  root.write("sys/fs/cgroup/memory/slurm/job/memory.stat", "rss 1\ntotal_rss 1000000\n");
  root.write("sys/fs/cgroup/cpu/slurm/cpu.cfs_quota_us", "100000\n");
  root.write("sys/fs/cgroup/cpu/slurm/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(available_memory_bytes(root.path()), 4'000'000);
  EXPECT_EQ(available_cores(root.path()), 1);

  // A container has its own group at the top of a tree, which may be mounted anywhere.
  root.write("proc/self/mountinfo",
             "40 30 0:33 /slurm/job /groups rw master:9 - cgroup none rw,memory\n");
  root.write("groups/memory.stat", "hierarchical_memory_limit 3000000\n");
  EXPECT_EQ(available_memory_bytes(root.path()), 3'000'000);
  root.write("groups/step/memory.limit_in_bytes", "2000000\n");
  EXPECT_EQ(available_memory_bytes(root.path()), 2'000'000);
}

#ifdef __linux__
TEST(Resources, RespectsTheLimitsOfTheProcess) {
  // They are huge, so that they hinder no sanitizer.
  constexpr uint64_t kLimitBytes = uint64_t{1} << 50;
  const testing::TempDir root;
  root.write("proc/self/status", formatted("VmSize: {} kB\nVmData: {} kB\n", kLimitBytes / 1024 - 1,
                                           kLimitBytes / 1024 - 2));
  for (const auto& [resource, left] : {std::pair{RLIMIT_AS, 1024}, {RLIMIT_DATA, 2048}}) {
    rlimit before{};
    getrlimit(resource, &before);
    const rlimit limit{kLimitBytes, before.rlim_max};
    ASSERT_EQ(setrlimit(resource, &limit), 0);
    EXPECT_EQ(available_memory_bytes(root.path()), left);
    setrlimit(resource, &before);
  }
}
#endif

}  // namespace
}  // namespace qrush
