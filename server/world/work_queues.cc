#include "server/world/work_queues.h"

#include <algorithm>

namespace remora {
namespace {

// The items that a queue holds, which otherwise follow the table's size. What does not fit waits
// for the next tick. So smaller queues leave a fast GPU short of work, and larger ones cost memory.
constexpr uint32_t kFewestRequests = 1 << 14;
constexpr uint32_t kMostRequests = 1 << 20;
constexpr uint32_t kMostSurveys = 1 << 18;
constexpr uint32_t kFewestJobs = 1 << 18;
constexpr uint32_t kMostJobs = 1 << 22;
constexpr uint32_t kMostChanges = 1 << 19;

}  // namespace

WorkQueues::WorkQueues(Device& device, uint32_t cells)
    : device_(device),
      counters_(device, 1),
      request_count_(device, 1),
      requests_(device, std::clamp(cells, kFewestRequests, kMostRequests)),
      full_buckets_(device, cells / kRemoraBucketSize),
      first_request_of_bucket_(device, cells / kRemoraBucketSize),
      surveys_(device, std::min(cells, kMostSurveys)),
      weights_(device, cells),
      jobs_(device, std::clamp(cells, kFewestJobs, kMostJobs)),
      changes_(device, std::min(2 * cells, kMostChanges)) {}

TickCounters WorkQueues::Collect(std::vector<KeyedCell>& changes) const {
  const TickCounters counters = counters_.Download(1)[0];
  const size_t before = changes.size();
  changes.resize(before + std::min(counters.changes, changes_.size()));
  if (changes.size() > before) {
    device_.Download(&changes[before], changes_.data(),
                     (changes.size() - before) * sizeof(KeyedCell));
  }
  return counters;
}

}  // namespace remora
