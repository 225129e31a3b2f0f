// Owns the queues between a tick's stages, and the counters that the host reads after them.
#pragma once

#include <vector>

#include "kernels/device/device.h"

namespace remora {

struct TickCounters {
  // What was pushed to each queue, which may be more than it took.
  uint32_t full_buckets;
  uint32_t surveys;
  uint32_t weights;
  uint32_t jobs;
  uint32_t changes;

  uint32_t requests_of_tier[kTiers];
  uint32_t evictions;
  uint32_t is_overfull;
  uint32_t detail_changed;  // Not zero if a cell was flagged for detail, or detail was dropped.
  SurveyCounters survey;
  FocusCounters foci;
  WeightTotals totals;
  AwakeCells awake;

  uint64_t discovery_rays;
  uint64_t survey_rays;
  uint64_t path_rays;

  [[nodiscard]] uint64_t rays() const { return discovery_rays + survey_rays + path_rays; }
};

class WorkQueues {
 public:
  // For a table of that many cells.
  WorkQueues(Device& device, uint32_t cells);

  // In the device's memory.
  [[nodiscard]] TickCounters* counters() const { return counters_.data(); }

  [[nodiscard]] Stream<Request> requests() const {
    return {requests_.array(), request_count_.data()};
  }
  [[nodiscard]] EvictionRequests eviction_requests() const {
    return {{full_buckets_.array(), &counters()->full_buckets}, first_request_of_bucket_.data()};
  }
  [[nodiscard]] Stream<SurveyTask> surveys() const {
    return {surveys_.array(), &counters()->surveys};
  }
  [[nodiscard]] Stream<CellWeight> weights() const {
    return {weights_.array(), &counters()->weights};
  }
  [[nodiscard]] Stream<Job> jobs() const { return {jobs_.array(), &counters()->jobs}; }
  [[nodiscard]] Stream<KeyedCell> changes() const {
    return {changes_.array(), &counters()->changes};
  }

  // Empties all but the requests, since paths make those for the next tick.
  void Clear() { device_.Zero(counters(), sizeof(TickCounters)); }
  void ClearRequests() { device_.Zero(request_count_.data(), sizeof(uint32_t)); }

  // Waits for the stages so far, and appends the changes that they made.
  TickCounters Collect(std::vector<KeyedCell>& changes) const;

 private:
  Device& device_;
  Buffer<TickCounters> counters_;
  Buffer<uint32_t> request_count_;
  Buffer<Request> requests_;
  Buffer<uint32_t> full_buckets_;
  Buffer<uint32_t> first_request_of_bucket_;
  Buffer<SurveyTask> surveys_;
  Buffer<CellWeight> weights_;
  Buffer<Job> jobs_;
  Buffer<KeyedCell> changes_;
};

}  // namespace remora
