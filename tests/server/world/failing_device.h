// A CPU that runs out of memory at one allocation.
#pragma once

#include <memory>

#include "kernels/device/device.h"

namespace remora::test {

class FailingDevice final : public Device {
 public:
  explicit FailingDevice(Intersector intersector) : cpu_(MakeCpuDevice(1, intersector)) {}

  void* Allocate(size_t bytes) override {
    return cpu_->Allocate(allocations_to_failure-- == 0 ? size_t{1} << 62 : bytes);
  }
  void Free(void* memory, size_t bytes) override { cpu_->Free(memory, bytes); }
  void Zero(void* memory, size_t bytes) override { cpu_->Zero(memory, bytes); }
  void Copy(void* to, const void* from, size_t bytes) override { cpu_->Copy(to, from, bytes); }
  void Upload(void* to, const void* from, size_t bytes) override { Copy(to, from, bytes); }
  void Download(void* to, const void* from, size_t bytes) override { Copy(to, from, bytes); }
  void RunOnHost(absl::FunctionRef<void()> work) override { work(); }
  void Run(const Stage& stage) override { cpu_->Run(stage); }
  void RunTogether(const Stage& a, const Stage& b) override { cpu_->RunTogether(a, b); }
  absl::Status Finish() override { return cpu_->Finish(); }
  [[nodiscard]] size_t allocated_bytes() const override { return cpu_->allocated_bytes(); }
  [[nodiscard]] Speed speed() const override { return cpu_->speed(); }
  [[nodiscard]] Intersector intersector() const override { return cpu_->intersector(); }

  int allocations_to_failure = -1;

 private:
  std::unique_ptr<Device> cpu_;
};

}  // namespace remora::test
