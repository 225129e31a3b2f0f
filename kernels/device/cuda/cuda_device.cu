// The CUDA back end.

#include <cuda_runtime.h>

#include <utility>

#include "kernels/device/cuda/launch.cuh"
#include "kernels/scene/bvh_builder.h"

namespace remora {
namespace {

using CudaStream = std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)>;

template <typename S>
using Kernel = void (*)(Launch<S>);

template <typename S>
Kernel<S> KernelOf() {
  if constexpr (PathStage<S>) {
    return RunLanes<PathLane<S>>;
  } else if constexpr (std::is_same_v<S, SurveyCells>) {
    return RunWarps<S>;
  } else if constexpr (std::is_same_v<S, CastRays>) {
    return RunLanes<CastLane>;
  } else {
    return RunItems<S>;
  }
}

absl::Status ToStatus(cudaError_t error) {
  if (error == cudaSuccess) return absl::OkStatus();
  cudaGetLastError();  // Or a later launch would report it again.
  if (error == cudaErrorMemoryAllocation) return absl::ResourceExhaustedError("out of GPU memory");
  return absl::InternalError(std::string("CUDA: ") + cudaGetErrorString(error));
}

class CudaDevice final : public Device {
 public:
  CudaDevice() {
    cudaEvent_t event = nullptr;
    Check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    event_.reset(event);
    Check(cudaDeviceGetAttribute(&multiprocessors_, cudaDevAttrMultiProcessorCount, 0));
    next_item_ = Buffer<uint32_t>(*this, 2);
    LoadKernels(std::make_index_sequence<std::variant_size_v<Stage>>());
  }

  void* Allocate(size_t bytes) override {
    void* memory = nullptr;
    if (!status_.ok() || !Check(cudaMalloc(&memory, bytes))) return nullptr;
    allocated_bytes_ += bytes;
    Zero(memory, bytes);
    return memory;
  }

  void Free(void* memory, size_t bytes) override {
    Wait();  // cudaFree may wait for the kernels that use the memory, but need not.
    Check(cudaFree(memory));
    allocated_bytes_ -= bytes;
  }

  void Zero(void* memory, size_t bytes) override {
    if (status_.ok()) Check(cudaMemsetAsync(memory, 0, bytes, stream_.get()));
  }

  void Upload(void* to, const void* from, size_t bytes) override { Copy(to, from, bytes); }
  void Download(void* to, const void* from, size_t bytes) override { Copy(to, from, bytes); }

  // The arrays hold the two roots, the still layer and then the moving layer.
  void SetTriangles(int layer, std::span<const Triangle> triangles) override {
    const uvec2 start = layer == kStillLayer ? uvec2(kLayers, 0) : still_end_;
    const absl::StatusOr<Bvh> bvh = BuildBvh(triangles, start.x, start.y);
    if (!bvh.ok()) return status_.Update(bvh.status());
    Place(nodes_, start.x, bvh->nodes);
    Place(triangles_, start.y, bvh->triangles);
    Upload(nodes_.data() + layer, &bvh->root, sizeof(BvhNode));
    if (layer == kStillLayer) still_end_ = start + uvec2(bvh->nodes.size(), bvh->triangles.size());
    has_moving_layer_ = layer == kMovingLayer && !triangles.empty();
  }

  void Run(const Stage& stage) override {
    Zero(next_item_.data(), sizeof(uint32_t));
    Start(stage, stream_);
  }

  void RunTogether(const Stage& first, const Stage& second) override {
    Zero(next_item_.data(), 2 * sizeof(uint32_t));
    Await(side_stream_, stream_);
    Start(first, stream_);
    Start(second, side_stream_);
    Await(stream_, side_stream_);
  }

  absl::Status Finish() override {
    Wait();
    return absl::IsResourceExhausted(status_) ? std::exchange(status_, absl::OkStatus()) : status_;
  }

  size_t allocated_bytes() const override { return allocated_bytes_; }
  Speed speed() const override {
    constexpr double kRaysPerMsAndMultiprocessor = 1e4;
    constexpr double kSurveyRayCost = 4;  // A survey leaves most lanes of its warp idle.
    return {kRaysPerMsAndMultiprocessor * multiprocessors_, kSurveyRayCost};
  }

 private:
  bool Check(cudaError_t error) {
    status_.Update(ToStatus(error));
    return error == cudaSuccess;
  }

  void Wait() { Check(cudaStreamSynchronize(stream_.get())); }

  CudaStream MakeStream() {
    cudaStream_t stream = nullptr;
    Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return {stream, cudaStreamDestroy};
  }

  // What `waiter` is given from now on follows what `other` has been given so far.
  void Await(const CudaStream& waiter, const CudaStream& other) {
    Check(cudaEventRecord(event_.get(), other.get()));
    Check(cudaStreamWaitEvent(waiter.get(), event_.get()));
  }

  void Start(const Stage& stage, const CudaStream& stream) {
    if (!status_.ok()) return;
    const int blocks = blocks_per_multiprocessor_[stage.index()] * multiprocessors_;
    std::visit([&](const auto& s) { StartKernel(s, blocks, stream); }, stage);
  }

  template <typename S>
  void StartKernel(const S& stage, int blocks, const CudaStream& stream) {
    Launch<S> launch{stage,
                     {nodes_.data(), triangles_.data(), has_moving_layer_},
                     next_item_.data() + (stream == side_stream_ ? 1 : 0)};
    void* arguments[] = {&launch};
    Check(cudaLaunchKernel(KernelOf<S>(), blocks, kBlockSize, arguments, 0, stream.get()));
  }

  // Asking how many blocks fit also loads a kernel, which would otherwise delay the first tick.
  template <size_t... kStages>
  void LoadKernels(std::index_sequence<kStages...> /*stages*/) {
    (Check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
         &blocks_per_multiprocessor_[kStages],
         KernelOf<std::variant_alternative_t<kStages, Stage>>(), kBlockSize, 0)),
     ...);
  }

  // CUDA promises only that a copy to or from pageable memory "might be synchronous" (Runtime API,
  // "API synchronization behavior"), so the host's memory is not safe to use before the wait.
  void Copy(void* to, const void* from, size_t bytes) {
    if (!status_.ok() || bytes == 0) return;
    Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_.get()));
    Wait();
  }

  // Writes `values` from index `start` on, and keeps what lies before.
  template <typename T>
  void Place(Buffer<T>& buffer, uint32_t start, const std::vector<T>& values) {
    if (start + values.size() > buffer.size()) {
      Buffer<T> larger(*this, start + values.size() * 9 / 8 + 4096);
      Copy(larger.data(), buffer.data(), std::min(start, buffer.size()) * sizeof(T));
      if (status_.ok()) buffer = std::move(larger);
    }
    Copy(buffer.data() + start, values.data(), values.size() * sizeof(T));
  }

  absl::Status status_;
  size_t allocated_bytes_ = 0;
  int multiprocessors_ = 0;
  int blocks_per_multiprocessor_[std::variant_size_v<Stage>] = {};
  CudaStream stream_ = MakeStream();
  CudaStream side_stream_ = MakeStream();
  std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> event_{nullptr, cudaEventDestroy};
  Buffer<uint32_t> next_item_;
  Buffer<BvhNode> nodes_;
  Buffer<Triangle> triangles_;
  uvec2 still_end_{kLayers, 0};  // In nodes and in triangles.
  bool has_moving_layer_ = false;
};

}  // namespace

absl::StatusOr<std::string> CudaDeviceName() {
  cudaDeviceProp properties;
  const cudaError_t error = cudaGetDeviceProperties(&properties, 0);
  if (error != cudaSuccess) {
    return absl::UnavailableError(std::string("no usable NVIDIA GPU: ") +
                                  cudaGetErrorString(error));
  }
  if (properties.major * 10 + properties.minor < 75) {
    return absl::UnavailableError(std::string(properties.name) + " is older than Turing");
  }
  return properties.name;
}

absl::StatusOr<std::unique_ptr<Device>> MakeCudaDevice() {
  if (const auto name = CudaDeviceName(); !name.ok()) return name.status();
  std::unique_ptr<Device> device = std::make_unique<CudaDevice>();
  if (absl::Status status = device->Finish(); !status.ok()) return status;
  return device;
}

}  // namespace remora
