#include "server/world/world_memory.h"

#include "server/world/edit_checker.h"

namespace remora {
namespace {

// Adds up what is asked of it, and does nothing. So the sizes stand only where they are allocated.
class CountingDevice final : public Device {
 public:
  void* Allocate(size_t bytes) override {
    bytes_ += bytes;
    return this;  // Anything but null, which would mean failure.
  }
  void Free(void* /*memory*/, size_t bytes) override { bytes_ -= bytes; }
  void Zero(void* /*memory*/, size_t /*bytes*/) override {}
  void Copy(void* /*to*/, const void* /*from*/, size_t /*bytes*/) override {}
  void Upload(void* /*to*/, const void* /*from*/, size_t /*bytes*/) override {}
  void Download(void* /*to*/, const void* /*from*/, size_t /*bytes*/) override {}
  void RunOnHost(absl::FunctionRef<void()> /*work*/) override {}
  void Run(const Stage& /*stage*/) override {}
  void RunTogether(const Stage& /*first*/, const Stage& /*second*/) override {}
  absl::Status Finish() override { return absl::OkStatus(); }
  [[nodiscard]] size_t allocated_bytes() const override { return bytes_; }
  [[nodiscard]] Speed speed() const override { return {1, 1}; }
  [[nodiscard]] Intersector intersector() const override { return Intersector::kWideBvh; }

 private:
  size_t bytes_ = 0;
};

}  // namespace

uint64_t TableBytes(uint32_t cells, bool is_served) {
  cells = RoundCells(cells);
  CountingDevice device;
  DeviceScene scene(device, dvec3(0));
  DeviceCache cache(device, cells, 1);
  const WorkQueues queues(device, cells);
  const FocusFinder foci(device, cache, queues);
  const Settings settings{};
  EditChecker checker(device, scene, cache, foci, settings);
  if (is_served) {
    checker.Reserve().IgnoreError();
    cache.AllowSubmittedSamples();
  }
  return device.allocated_bytes();
}

}  // namespace remora
