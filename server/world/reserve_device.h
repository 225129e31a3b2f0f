// A device that holds some of its memory back for the ticks, which allocate a little when clients
// come or movers rest. So a world goes on lighting while others fill the GPU.
#pragma once

#include <memory>
#include <utility>

#include "kernels/device/device.h"

namespace remora {

class ReserveDevice final : public Device {
 public:
  // While one lasts, an allocation that does not fit fails, and leaves the reserve alone.
  class Sparing {
   public:
    // Takes the reserve again if it was spent and there is room. No error may be pending.
    explicit Sparing(ReserveDevice& device) : device_(device) {
      device_.is_sparing_ = true;
      if (device_.reserve_.size() > 0 || device_.reserve_bytes_ == 0) return;
      device_.reserve_ = Buffer<std::byte>(*device_.inner_, device_.reserve_bytes_);
      if (device_.reserve_.size() == 0) device_.inner_->Finish().IgnoreError();
    }
    Sparing(const Sparing&) = delete;
    Sparing& operator=(const Sparing&) = delete;
    ~Sparing() { device_.is_sparing_ = false; }

   private:
    ReserveDevice& device_;
  };

  // It starts with no reserve. The first Sparing takes it.
  ReserveDevice(std::unique_ptr<Device> inner, size_t reserve_bytes)
      : inner_(std::move(inner)), reserve_bytes_(reserve_bytes) {}

  void* Allocate(size_t bytes) override {
    void* memory = inner_->Allocate(bytes);
    const bool may_spend = !is_sparing_ && !has_failed_ && bytes <= reserve_.size();
    if (memory == nullptr && may_spend && absl::IsResourceExhausted(inner_->Finish())) {
      reserve_ = {};
      memory = inner_->Allocate(bytes);
    }
    has_failed_ |= memory == nullptr;
    return memory;
  }

  absl::Status Finish() override {
    has_failed_ = false;
    return inner_->Finish();
  }

  void Free(void* memory, size_t bytes) override { inner_->Free(memory, bytes); }
  void Zero(void* memory, size_t bytes) override { inner_->Zero(memory, bytes); }
  void Copy(void* to, const void* from, size_t bytes) override { inner_->Copy(to, from, bytes); }
  void Upload(void* to, const void* from, size_t bytes) override {
    inner_->Upload(to, from, bytes);
  }
  void Download(void* to, const void* from, size_t bytes) override {
    inner_->Download(to, from, bytes);
  }
  void RunOnHost(absl::FunctionRef<void()> work) override { inner_->RunOnHost(work); }
  void Run(const Stage& stage) override { inner_->Run(stage); }
  void RunTogether(const Stage& a, const Stage& b) override { inner_->RunTogether(a, b); }
  [[nodiscard]] size_t allocated_bytes() const override { return inner_->allocated_bytes(); }
  [[nodiscard]] Speed speed() const override { return inner_->speed(); }
  [[nodiscard]] Intersector intersector() const override { return inner_->intersector(); }

 private:
  std::unique_ptr<Device> inner_;
  size_t reserve_bytes_;
  Buffer<std::byte> reserve_;
  bool is_sparing_ = false;
  bool has_failed_ = false;  // Since the last Finish, which must still report it.
};

}  // namespace remora
