// A device that hands every call to another, for those that change only a few.
#pragma once

#include <memory>
#include <utility>

#include "kernels/device/device.h"

namespace remora {

class ForwardingDevice : public Device {
 public:
  explicit ForwardingDevice(std::unique_ptr<Device> inner) : inner_(std::move(inner)) {}

  void* Allocate(size_t bytes) override { return inner_->Allocate(bytes); }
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
  absl::Status Finish() override { return inner_->Finish(); }
  [[nodiscard]] size_t allocated_bytes() const override { return inner_->allocated_bytes(); }
  [[nodiscard]] Speed speed() const override { return inner_->speed(); }
  [[nodiscard]] Intersector intersector() const override { return inner_->intersector(); }

 protected:
  [[nodiscard]] Device& inner() const { return *inner_; }

 private:
  std::unique_ptr<Device> inner_;
};

}  // namespace remora
