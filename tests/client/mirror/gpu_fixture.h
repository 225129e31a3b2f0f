#pragma once

#include <gtest/gtest.h>

#include "tests/client/mirror/harness.h"

namespace remora::test {

// A Vulkan 1.1 device with every feature off. Any validation error fails the test.
class GpuFixture : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(gpu_->validation_errors(), 0); }

  std::unique_ptr<gpu::Gpu> gpu_ = Must(gpu::Gpu::Create({.validate = true}));
};

}  // namespace remora::test
