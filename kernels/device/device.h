// A back end: memory, and a way to run a stage.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kernels/stages/any_stage.h"

namespace remora {

// How fast a device traces, as a first guess until a tick has been timed.
struct Speed {
  double rays_per_ms;
  double survey_ray_cost;  // In the rays of paths.
};

// What walks the trees over triangles: bvh.h, or Embree.
enum class Intersector : uint8_t { kWideBvh, kEmbree };

// Calls take effect in order, but maybe later. The first error is kept for Finish, and the calls
// after it do nothing.
class Device {
 public:
  virtual ~Device() = default;

  // Zeroed, and aligned to 32 bytes.
  virtual void* Allocate(size_t bytes) = 0;
  virtual void Free(void* memory, size_t bytes) = 0;
  virtual void Zero(void* memory, size_t bytes) = 0;
  virtual void Copy(void* to, const void* from, size_t bytes) = 0;  // Within the device.
  // These two are done with the host's memory when they return, so they wait for the calls before.
  virtual void Upload(void* to, const void* from, size_t bytes) = 0;
  virtual void Download(void* to, const void* from, size_t bytes) = 0;

  // Calls `work` now. Its parallel loops get the host's threads that this device may use.
  virtual void RunOnHost(absl::FunctionRef<void()> work) = 0;
  virtual void Run(const Stage& stage) = 0;
  // Neither may write what the other reads or writes. A GPU fills the first one's gaps with the
  // second.
  virtual void RunTogether(const Stage& first, const Stage& second) = 0;

  // Waits for the calls so far. Running out of memory is reported once, and the device lives on.
  virtual absl::Status Finish() = 0;

  [[nodiscard]] virtual size_t allocated_bytes() const = 0;
  [[nodiscard]] virtual Speed speed() const = 0;
  [[nodiscard]] virtual Intersector intersector() const = 0;
};

// 0 threads: one for each core. With kWideBvh it traces as a GPU does, which is slower.
std::unique_ptr<Device> MakeCpuDevice(uint32_t threads = 0,
                                      Intersector intersector = Intersector::kEmbree);
absl::StatusOr<std::unique_ptr<Device>> MakeCudaDevice();
absl::StatusOr<std::string> CudaDeviceName();

// Owns an array in a device's memory. The device must outlive it.
template <typename T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Device& device, size_t size)
      : data_(static_cast<T*>(size == 0 ? nullptr : device.Allocate(size * sizeof(T))),
              {&device, size}),
        size_(data_ == nullptr ? 0 : size) {}
  Buffer(Device& device, std::span<const T> values) { Assign(device, values); }

  // Keeps its memory if that is large enough.
  void Assign(Device& device, std::span<const T> values) {
    if (data_ == nullptr || values.size() > data_.get_deleter().capacity) {
      *this = Buffer(device, values.size());
    }
    size_ = data_ == nullptr ? 0 : values.size();
    if (size_ > 0) device.Upload(data(), values.data(), values.size_bytes());
  }

  [[nodiscard]] std::vector<T> Download(size_t count) const {
    std::vector<T> values(std::min(count, size_));
    if (values.empty()) return values;
    data_.get_deleter().device->Download(values.data(), data(), values.size() * sizeof(T));
    return values;
  }

  [[nodiscard]] T* data() const { return data_.get(); }
  [[nodiscard]] uint32_t size() const { return size_; }
  [[nodiscard]] Array<T> array() const { return {data(), size()}; }
  [[nodiscard]] Array<const T> view() const { return {data(), size()}; }

 private:
  struct Deleter {
    Device* device;
    size_t capacity;
    void operator()(T* data) const { device->Free(data, capacity * sizeof(T)); }
  };

  std::unique_ptr<T, Deleter> data_{nullptr, Deleter{nullptr, 0}};
  size_t size_ = 0;
};

}  // namespace remora
