// The device's work for reflection probes.
#pragma once

#include <span>
#include <vector>

#include "proto/codec/probe.h"
#include "server/world/device_cache.h"
#include "server/world/work_queues.h"

namespace remora {

// Each call waits for the device.
class ProbeTracer {
 public:
  // All must outlive it.
  ProbeTracer(Device& device, const Lattice& lattice, DeviceCache& cache, WorkQueues& queues)
      : device_(device), lattice_(lattice), cache_(cache), queues_(queues) {}

  // For each key, the most open place in its cell.
  absl::StatusOr<std::vector<uint32_t>> Place(const SceneView& scene, std::span<const Key> keys);

  struct Order {
    Key key;
    uint32_t place;
    const Probe* last;  // As QuantizeProbe takes it.
  };
  struct Outcome {
    Probe probe;
    float share_not_good;  // Of its rays: those that met a cell which is not lit well yet.
  };
  absl::StatusOr<std::vector<Outcome>> Trace(const SceneView& scene, std::span<const Order> orders);

  [[nodiscard]] uint64_t rays() const { return rays_; }

 private:
  // Runs a stage that counts its rays in `counter_`.
  void Run(const Stage& stage);

  Device& device_;
  Lattice lattice_;
  DeviceCache& cache_;
  WorkQueues& queues_;
  uint64_t rays_ = 0;
  Buffer<uint64_t> counter_;
  Buffer<Key> keys_;
  Buffer<ProbeTask> tasks_;
  Buffer<vec4> texels_;
  Buffer<float> numbers_;  // Scores or distances.
};

}  // namespace remora
