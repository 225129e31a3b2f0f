// A world's submitted samples, checked and kept until its next tick.
#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "remora/v1/stream.pb.h"
#include "server/world/world.h"

namespace remora {

// Thread-safe.
class SampleQueue {
 public:
  // Queues the samples that are valid and of the present revision, and adds to `counts`. `source`
  // names the sender, which gets no more than its share of the queue.
  absl::Status Add(uint64_t source, const v1::SampleBatch& batch, v1::SubmitCounts& counts);

  // Drops what is queued, since it is light of the scene before.
  void SetRevision(uint64_t revision);

  std::vector<SubmittedSample> Take();

  // Here a sample is accepted only once it is taken, as an edit may yet overtake it.
  [[nodiscard]] v1::SubmitCounts totals() const;

 private:
  mutable std::mutex mutex_;
  uint64_t revision_ = 0;
  std::vector<SubmittedSample> samples_;
  absl::flat_hash_map<uint64_t, size_t> queued_by_source_;
  v1::SubmitCounts totals_;
};

}  // namespace remora
