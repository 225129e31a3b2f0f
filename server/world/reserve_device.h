// A device that holds some of its memory back for the ticks, which allocate a little when clients
// come or movers rest. So a world goes on lighting while others fill the GPU.
#pragma once

#include <memory>
#include <utility>

#include "server/world/forwarding_device.h"

namespace remora {

class ReserveDevice final : public ForwardingDevice {
 public:
  // While one lasts, an allocation that does not fit fails, and leaves the reserve alone.
  class Sparing {
   public:
    // Takes the reserve again if it was spent and there is room. No error may be pending.
    explicit Sparing(ReserveDevice& device) : device_(device) {
      device_.is_sparing_ = true;
      if (device_.reserve_.size() > 0 || device_.reserve_bytes_ == 0) return;
      device_.reserve_ = Buffer<std::byte>(device_.inner(), device_.reserve_bytes_);
      if (device_.reserve_.size() == 0) device_.inner().Finish().IgnoreError();
    }
    Sparing(const Sparing&) = delete;
    Sparing& operator=(const Sparing&) = delete;
    ~Sparing() { device_.is_sparing_ = false; }

   private:
    ReserveDevice& device_;
  };

  // It starts with no reserve. The first Sparing takes it.
  ReserveDevice(std::unique_ptr<Device> inner, size_t reserve_bytes)
      : ForwardingDevice(std::move(inner)), reserve_bytes_(reserve_bytes) {}

  void* Allocate(size_t bytes) override {
    void* memory = inner().Allocate(bytes);
    const bool may_spend = !is_sparing_ && !has_failed_ && bytes <= reserve_.size();
    if (memory == nullptr && may_spend && absl::IsResourceExhausted(inner().Finish())) {
      reserve_ = {};
      memory = inner().Allocate(bytes);
    }
    has_failed_ |= memory == nullptr;
    return memory;
  }

  absl::Status Finish() override {
    has_failed_ = false;
    return inner().Finish();
  }

 private:
  size_t reserve_bytes_;
  Buffer<std::byte> reserve_;
  bool is_sparing_ = false;
  bool has_failed_ = false;  // Since the last Finish, which must still report it.
};

}  // namespace remora
