#include "tests/kernels/cuda_keys.h"

namespace remora::test {
namespace {

__global__ void ComputeKeys(const KeyQuery* queries, uvec3* keys) {
  keys[blockIdx.x] = KeyAndHash(queries[blockIdx.x]);
}

}  // namespace

std::vector<uvec3> KeysOnCuda(Device& device, std::span<const KeyQuery> queries) {
  const Buffer<KeyQuery> input(device, queries);
  const Buffer<uvec3> output(device, queries.size());
  cudaDeviceSynchronize();
  ComputeKeys<<<input.size(), 1>>>(input.data(), output.data());
  cudaDeviceSynchronize();
  return output.Download(output.size());
}

}  // namespace remora::test
