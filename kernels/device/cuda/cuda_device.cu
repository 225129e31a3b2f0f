// The CUDA back end.

#include <cuda_runtime.h>

#include <algorithm>
#include <string>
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

std::string Mebibytes(size_t bytes) { return std::to_string((bytes + (1 << 20) - 1) >> 20); }

// `asked_bytes` is 0 for what CUDA allocates by itself: a context, a kernel's code or its stacks.
absl::Status OutOfMemory(size_t asked_bytes) {
  std::string message = "out of GPU memory: ";
  message += asked_bytes > 0 ? Mebibytes(asked_bytes) + " MiB more were asked for"
                             : "CUDA has no room for its context or its kernels";
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  if (cudaMemGetInfo(&free_bytes, &total_bytes) == cudaSuccess) {
    message += ", and " + std::to_string(free_bytes >> 20) + " of the GPU's " +
               Mebibytes(total_bytes) + " MiB are free";
  }
  cudaGetLastError();
  return absl::ResourceExhaustedError(message);
}

absl::Status ToStatus(cudaError_t error, size_t asked_bytes) {
  if (error == cudaSuccess) return absl::OkStatus();
  cudaGetLastError();  // Or a later launch would report it again.
  if (error == cudaErrorMemoryAllocation) return OutOfMemory(asked_bytes);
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
    ReserveStacks();
  }

  void* Allocate(size_t bytes) override {
    void* memory = nullptr;
    if (!status_.ok() || !Check(cudaMalloc(&memory, bytes), bytes)) return nullptr;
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
  bool Check(cudaError_t error, size_t asked_bytes = 0) {
    status_.Update(ToStatus(error, asked_bytes));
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

  template <size_t... kStages>
  void LoadKernels(bool is_instanced, std::index_sequence<kStages...> /*stages*/) {
    (LoadKernel<std::variant_alternative_t<kStages, Stage>>(is_instanced, kStages), ...);
  }

  // Asking about a kernel also loads it, which would otherwise take a tick's time and memory.
  template <typename S>
  void LoadKernel(bool is_instanced, size_t kind) {
    const Kernel<S> kernel = KernelOf<S>(is_instanced);
    Check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
        &blocks_per_multiprocessor_[is_instanced][kind], kernel, kBlockSizeOf<S>, 0));
    cudaFuncAttributes attributes{};
    Check(cudaFuncGetAttributes(&attributes, kernel));
    stack_bytes_ = std::max(stack_bytes_, attributes.localSizeBytes);
  }

  // The driver grows all threads' stacks at the first launch that needs it, and keeps them so. That
  // launch may be in a tick long after the start, when the GPU is full.
  void ReserveStacks() {
    size_t bytes = 0;
    if (status_.ok() && Check(cudaDeviceGetLimit(&bytes, cudaLimitStackSize)) &&
        bytes < stack_bytes_) {
      Check(cudaDeviceSetLimit(cudaLimitStackSize, stack_bytes_));
    }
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
  size_t stack_bytes_ = 0;  // Of one thread, in the kernel that needs most.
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
