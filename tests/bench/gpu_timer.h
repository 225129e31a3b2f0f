// Times work on a Vulkan device.
#pragma once

#include <array>
#include <functional>

#include "tests/bench/harness.h"
#include "tests/client/mirror/harness.h"

namespace remora::test {

using Recorder = std::function<void(VkCommandBuffer)>;

// The median time between GPU timestamps around `work`. `prepare` comes before each, untimed.
inline double MedianGpuMs(const gpu::Gpu& gpu, const Recorder& work,
                          const Recorder& prepare = nullptr) {
  const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                   .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                   .queryCount = 2};
  gpu::Owned<VkQueryPool> pool(gpu.handle(), vkDestroyQueryPool);
  Must(gpu::Check(vkCreateQueryPool(gpu.handle(), &info, nullptr, pool.out()), "query pool"));
  const VkPhysicalDeviceProperties& properties = gpu.device().properties;
  std::vector<double> times_ms(properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU ? 3 : 101);
  for (double& time_ms : times_ms) {
    if (prepare) Must(gpu.Run(prepare));
    Must(gpu.Run([&](VkCommandBuffer commands) {
      vkCmdResetQueryPool(commands, pool.get(), 0, 2);
      vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool.get(), 0);
      work(commands);
      vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool.get(), 1);
    }));
    std::array<uint64_t, 2> ticks{};
    vkGetQueryPoolResults(gpu.handle(), pool.get(), 0, 2, sizeof(ticks), ticks.data(),
                          sizeof(uint64_t), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
    time_ms = static_cast<double>(ticks[1] - ticks[0]) * properties.limits.timestampPeriod / 1e6;
  }
  return Percentile(times_ms, 0.5);
}

}  // namespace remora::test
