// Plain paths through a scene on each way of intersecting rays, with no cache.
#pragma once

#include <memory>
#include <string>

#include <gtest/gtest.h>

#include "server/scene/hierarchy.h"
#include "server/scene/shapes.h"
#include "server/world/device_scene.h"
#include "tests/support/lit_world.h"

namespace remora::test {

class TracedScene : public testing::TestWithParam<Intersector> {
 public:
  static std::string NameOf(const testing::TestParamInfo<Intersector>& info) {
    return info.param == Intersector::kEmbree ? "Embree" : "WideBvh";
  }

 protected:
  static constexpr uint32_t kJobs = 256;

  struct Measured {
    float lux;
    float spread;  // The standard deviation of one path, as a share of the mean.
    vec3 color;
  };

  Measured Measure(const SceneView& view, const Receiver& at, uint32_t jobs = kJobs) {
    const Buffer<Receiver> receivers(*device_, std::vector{at});
    const Buffer<Tally> tallies(*device_, 1);
    device_->Run(TraceReceivers{view, receivers.view(), jobs, 1, tallies.data()});
    const Estimate mean = Mean(tallies.Download(1)[0]);
    const float lux = RemoraLuminance(mean.color);
    return {lux, sqrtf(mean.variance * mean.paths) / lux, mean.color};
  }

  Measured Measure(const Scene& scene, const Receiver& at) {
    DeviceScene loaded(*device_, dvec3(0));
    EXPECT_TRUE(loaded.Set(scene).ok());
    return Measure(loaded.view(), at);
  }

  void TearDown() override { EXPECT_TRUE(device_->Finish().ok()); }

  std::unique_ptr<Device> device_ =
      GetParam() == Intersector::kWideBvh && BestBackend() == Backend::kCuda
          ? MakeCudaDevice().value()
          : MakeCpuDevice(1, GetParam());
};

}  // namespace remora::test
