#include "server/memory/usable_memory.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_split.h"
#include "server/memory/left.h"

namespace remora {
namespace {

// The share of the usable memory that is for worlds. The rest is for their passing work, for gRPC
// and its clients, and for what malloc wastes. More risks the process; less refuses what would fit.
constexpr double kWorldsShare = 0.75;

// Address space for the stacks and arenas of threads that are yet to start: so much for each core,
// and the second number besides. Less fails threads in a full server; more refuses what would fit.
constexpr uint64_t kSpaceOfCoreBytes = 24 << 20;
constexpr uint64_t kSpaceOfThreadsBytes = 256 << 20;

// malloc gets an arena for each so many bytes of address space. With fewer bytes, idle arenas crowd
// out the worlds; with more, threads wait for each other.
constexpr uint64_t kSpaceForArenaBytes = uint64_t{1} << 30;
constexpr uint64_t kArenasOfCore = 8;  // What malloc allows by itself.

struct Usage {
  uint64_t mapped_bytes = 0;
  uint64_t resident_bytes = 0;
  uint64_t data_bytes = 0;
};

Usage ReadUsage() {
  uint64_t mapped = 0;
  uint64_t resident = 0;
  uint64_t other = 0;
  uint64_t data = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> other >> other >> other >> data;
  const uint64_t page_bytes = getpagesize();
  return {mapped * page_bytes, resident * page_bytes, data * page_bytes};
}

uint64_t SoftLimit(int resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

// A file that is missing or says "max" sets no limit. In a container the hierarchy may begin at the
// process's own group, which the last step finds.
uint64_t LowestUpwards(const std::filesystem::path& hierarchy, std::filesystem::path group,
                       const char* file) {
  uint64_t lowest = UINT64_MAX;
  for (group = group.relative_path();; group = group.parent_path()) {
    if (uint64_t bytes = 0; std::ifstream(hierarchy / group / file) >> bytes) {
      lowest = std::min(lowest, bytes);
    }
    if (group.empty()) return lowest;
  }
}

}  // namespace

uint64_t ResidentBytes() { return ReadUsage().resident_bytes; }

uint64_t CgroupLimitBytes(const std::filesystem::path& root) {
  const std::filesystem::path groups = root / "sys/fs/cgroup";
  uint64_t lowest = UINT64_MAX;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() < 3) continue;
    if (fields[1].empty()) {
      lowest = std::min(lowest, LowestUpwards(groups, fields[2], "memory.max"));
    } else if (fields[1] == "memory") {
      lowest =
          std::min(lowest, LowestUpwards(groups / "memory", fields[2], "memory.limit_in_bytes"));
    }
  }
  return lowest;
}

uint64_t MemoryForWorldsBytes() {
  const Usage usage = ReadUsage();
  const uint64_t machine = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  const uint64_t threads =
      kSpaceOfThreadsBytes + kSpaceOfCoreBytes * std::thread::hardware_concurrency();
  const auto space_left = [&](int resource, uint64_t taken) {
    const uint64_t left = Left(SoftLimit(resource), taken);
    return left - std::min(threads, left / 2);
  };
  const uint64_t usable = std::min(
      {Left(std::min(machine, CgroupLimitBytes()), usage.resident_bytes),
       space_left(RLIMIT_AS, usage.mapped_bytes), space_left(RLIMIT_DATA, usage.data_bytes)});
  return static_cast<uint64_t>(kWorldsShare * static_cast<double>(usable));
}

void FitArenasToAddressSpace() {
  const uint64_t arenas = std::max<uint64_t>(SoftLimit(RLIMIT_AS) / kSpaceForArenaBytes, 1);
  if (arenas < kArenasOfCore * std::thread::hardware_concurrency()) {
    mallopt(M_ARENA_MAX, static_cast<int>(arenas));
  }
}

}  // namespace remora
