// The CUDA back end.

#include <cuda_runtime.h>

#include <utility>

#include "kernels/device/cuda/launch.cuh"

namespace remora {
namespace {

using CudaStream = std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)>;

template <typename S>
using Kernel = void (*)(Launch<S>);

template <typename S>
constexpr bool kTakesAWarp =
    std::is_same_v<S, SurveyCells> || std::is_same_v<S, OutlineFoci> || std::is_same_v<S, TryFoci>;

template <typename S>
constexpr int kBlockSizeOf = kTakesAWarp<S> ? kWarpBlockSize : kBlockSize;

template <typename S>
Kernel<S> KernelOf([[maybe_unused]] bool is_instanced) {
  if constexpr (PathStage<S>) {
    return is_instanced ? RunLanes<PathLane<S>, true> : RunLanes<PathLane<S>, false>;
  } else if constexpr (kTakesAWarp<S>) {
    return RunWarps<S>;
  } else if constexpr (std::is_same_v<S, CastRays>) {
    return is_instanced ? RunLanes<CastLane, true> : RunLanes<CastLane, false>;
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
    for (const bool is_instanced : {false, true}) {
      LoadKernels(is_instanced, std::make_index_sequence<std::variant_size_v<Stage>>());
    }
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

  void Copy(void* to, const void* from, size_t bytes) override {
    if (status_.ok()) Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_.get()));
  }

  void Upload(void* to, const void* from, size_t bytes) override { CopyAndWait(to, from, bytes); }
  void Download(void* to, const void* from, size_t bytes) override { CopyAndWait(to, from, bytes); }

  void RunOnHost(absl::FunctionRef<void()> work) override { work(); }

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
  Intersector intersector() const override { return Intersector::kWideBvh; }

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
    std::visit([&](const auto& s) { StartKernel(s, stage.index(), stream); }, stage);
  }

  template <typename S>
  void StartKernel(const S& stage, size_t kind, const CudaStream& stream) {
    bool is_instanced = false;
    if constexpr (RayStage<S>) is_instanced = stage.scene.bvh.top_level_count > 0;
    const int blocks = blocks_per_multiprocessor_[is_instanced][kind] * multiprocessors_;
    Launch<S> launch{stage, next_item_.data() + (stream == side_stream_ ? 1 : 0)};
    void* arguments[] = {&launch};
    Check(cudaLaunchKernel(KernelOf<S>(is_instanced), blocks, kBlockSizeOf<S>, arguments, 0,
                           stream.get()));
  }

  // Asking how many blocks fit also loads a kernel, which would otherwise delay the first tick.
  template <size_t... kStages>
  void LoadKernels(bool is_instanced, std::index_sequence<kStages...> /*stages*/) {
    (Check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
         &blocks_per_multiprocessor_[is_instanced][kStages],
         KernelOf<std::variant_alternative_t<kStages, Stage>>(is_instanced),
         kBlockSizeOf<std::variant_alternative_t<kStages, Stage>>, 0)),
     ...);
  }

  // CUDA promises only that a copy to or from pageable memory "might be synchronous" (Runtime API,
  // "API synchronization behavior"), so the host's memory is not safe to use before the wait.
  void CopyAndWait(void* to, const void* from, size_t bytes) {
    if (!status_.ok() || bytes == 0) return;
    Copy(to, from, bytes);
    Wait();
  }

  absl::Status status_;
  size_t allocated_bytes_ = 0;
  int multiprocessors_ = 0;
  int blocks_per_multiprocessor_[2][std::variant_size_v<Stage>] = {};  // Flat, and instanced.
  CudaStream stream_ = MakeStream();
  CudaStream side_stream_ = MakeStream();
  std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> event_{nullptr, cudaEventDestroy};
  Buffer<uint32_t> next_item_;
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
