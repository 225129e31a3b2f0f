// Owns the memory of the cache and of the streams between a tick's stages.
#pragma once

#include "kernels/device/device.h"

namespace remora {

class DeviceCache {
 public:
  // `cells` is a power of two.
  DeviceCache(Device& device, uint32_t cells, float cell_size_m);

  // Most worlds never get a submitted sample, so their tallies wait for the first.
  void AllowSubmittedSamples();

  void Fill(Frame& frame) const;

  void ClearTickCounters() { device_.Zero(&counters_.data()->tick, sizeof(TickCounters)); }
  void ClearRequests() { device_.Zero(&counters_.data()->requests, sizeof(uint32_t)); }

  // Waits for the stages so far, and appends the changes that they made.
  Counters Collect(std::vector<KeyedCell>& changes) const;

 private:
  Device& device_;
  float cell_size_m_;
  Buffer<Counters> counters_;

  Buffer<Key> keys_;
  Buffer<uint32_t> record_of_slot_;
  Buffer<CellState> state_;
  Buffer<CellBounce> bounce_;
  Buffer<CellPoint> points_;
  Buffer<CellPoint> middle_;
  Buffer<float> light_at_points_;
  Buffer<Tally> fresh_;
  Buffer<Tally> history_;
  Buffer<Estimate> row_;
  Buffer<Estimate> shown_;
  Buffer<Estimate> prior_;
  Buffer<RemoraCell> published_;
  Buffer<SubmittedTally> submitted_;
  Buffer<Guide> guides_;
  Buffer<GuideTraining> guide_training_;

  Buffer<Request> requests_;
  Buffer<uint32_t> full_buckets_;
  Buffer<uint32_t> first_request_of_bucket_;
  Buffer<uint32_t> surveys_;
  Buffer<Bid> bids_;
  Buffer<Job> jobs_;
  Buffer<KeyedCell> changes_;
};

}  // namespace remora
