// Clients whose messages all pass one bottleneck.
#include "server/stream/flow_controller.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <vector>

namespace remora::test {
namespace {

struct Traffic {
  double worst_delay_s = 0;
  double bytes_per_second = 0;  // Of all clients.
};

// Each sends all that it may, every 10 ms. The first second is left out.
Traffic Share(size_t clients, double bottleneck_bytes_per_second) {
  struct Message {
    size_t client;
    StreamTime arrival;
  };
  constexpr int kSeconds = 3;
  std::vector<FlowController> flows(clients);
  std::vector<uint64_t> arrived(clients);
  for (FlowController& flow : flows) flow.SetCrowd(clients);
  std::deque<Message> queue;
  Traffic traffic;
  for (int ms = 0; ms < 1000 * (1 + kSeconds); ++ms) {
    const StreamTime now = StreamTime() + std::chrono::milliseconds(ms);
    for (; !queue.empty() && queue.front().arrival <= now; queue.pop_front()) {
      flows[queue.front().client].Acknowledge(++arrived[queue.front().client], now);
    }
    for (size_t i = ms % 10; i < clients; i += 10) {
      const size_t bytes = flows[i].Allowance(now);
      if (bytes == 0) continue;
      flows[i].Sent(bytes, now);
      queue.push_back({i, SecondsAfter(queue.empty() ? now : queue.back().arrival,
                                       static_cast<double>(bytes) / bottleneck_bytes_per_second)});
      if (ms < 1000) continue;
      traffic.worst_delay_s =
          std::max(traffic.worst_delay_s, SecondsBetween(now, queue.back().arrival));
      traffic.bytes_per_second += static_cast<double>(bytes) / kSeconds;
    }
  }
  return traffic;
}

TEST(FlowController, KeepsACrowdsQueueShortAndItsBottleneckBusy) {
  // The windows of the default rate would queue 0.7 s.
  constexpr double kBottleneck = 80e6;
  const Traffic traffic = Share(1000, kBottleneck);
  EXPECT_LT(traffic.worst_delay_s, 0.08);
  EXPECT_GT(traffic.bytes_per_second, 0.9 * kBottleneck);
}

TEST(FlowController, GivesACrowdItsRatesWhereNothingQueues) {
  EXPECT_GT(Share(1000, 1e10).bytes_per_second, 0.95 * 1000 * kDefaultBytesPerSecond);
}

}  // namespace
}  // namespace remora::test
