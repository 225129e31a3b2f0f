// The server's hash table on a GPU, beside bare random reads of the same memory.

#include "kernels/device/device.h"
#include "tests/bench/harness.h"

namespace remora {
namespace {

constexpr uint32_t kSlots = 1 << 22;
constexpr uint32_t kLookUps = 1 << 27;

__device__ Key NumberedKey(uint32_t i) {
  return JoinKey(RemoraKey(ivec3(i & 1023, i >> 20, (i >> 10) & 1023), 0, 2));
}

__device__ uint32_t ThreadNumber() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void InsertKeys(TableView table, uint32_t* sink) {
  if (table.Insert(NumberedKey(ThreadNumber())).slot == kSlots) *sink = 1;
}

__global__ void FindKeys(TableView table, uint32_t among, uint32_t* sink) {
  if (table.Find(NumberedKey(__umulhi(Hash(ThreadNumber(), 1), among))) == kSlots) *sink = 1;
}

__global__ void ReadAtRandom(TableView table, uint32_t* sink) {
  const uint4 read =
      reinterpret_cast<const uint4*>(table.keys.data)[Hash(ThreadNumber(), 1) % (kSlots / 2)];
  if (read.x + read.y + read.z + read.w == 1) *sink = 1;
}

// The best of five, in thousands of millions a second.
template <typename Prepare, typename Launch>
double Rate(uint32_t operations, Prepare prepare, Launch launch) {
  cudaEvent_t events[2];
  for (cudaEvent_t& event : events) cudaEventCreate(&event);
  float least_ms = kFar;
  for (int i = 0; i < 5; ++i) {
    prepare();
    cudaEventRecord(events[0]);
    launch(operations / 256);
    cudaEventRecord(events[1]);
    cudaEventSynchronize(events[1]);
    float ms = 0;
    cudaEventElapsedTime(&ms, events[0], events[1]);
    least_ms = std::min(least_ms, ms);
  }
  for (cudaEvent_t event : events) cudaEventDestroy(event);
  return operations / least_ms / 1e6;
}

void ServerTable(test::Figures& figures) {
  const auto device = MakeCudaDevice();
  if (!device.ok()) throw std::runtime_error("needs a GPU");
  const Buffer<Key> keys(**device, kSlots);
  const Buffer<uint32_t> sink(**device, 1);
  const TableView table{keys.array()};
  cudaDeviceSynchronize();
  const auto clear = [&] { cudaMemsetAsync(keys.data(), 0, kSlots * sizeof(Key)); };
  const auto insert = [&](uint32_t blocks) { InsertKeys<<<blocks, 256>>>(table, sink.data()); };
  const auto find_rate = [&](uint32_t among) {
    return Rate(
        kLookUps, [] {},
        [&](uint32_t blocks) { FindKeys<<<blocks, 256>>>(table, among, sink.data()); });
  };
  figures.counters["inserts_to_75%_G/s"] = Rate(kSlots / 4 * 3, clear, insert);
  figures.counters["finds_at_75%_G/s"] = find_rate(kSlots / 4 * 3);
  insert(2 * kSlots / 256);  // Half of these find room.
  figures.counters["finds_full_half_missing_G/s"] = find_rate(2 * kSlots);
  figures.counters["baseline_random_reads_G/s"] = Rate(
      kLookUps, [] {}, [&](uint32_t blocks) { ReadAtRandom<<<blocks, 256>>>(table, sink.data()); });
  if (cudaGetLastError() != cudaSuccess) throw std::runtime_error("a kernel failed");
}

const bool kTableBenchmark = test::Measure("Table/Server", ServerTable);

}  // namespace
}  // namespace remora
