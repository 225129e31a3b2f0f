// A CPU that runs out of memory at one allocation.
#pragma once

#include "server/world/forwarding_device.h"

namespace remora::test {

class FailingDevice final : public ForwardingDevice {
 public:
  explicit FailingDevice(Intersector intersector)
      : ForwardingDevice(MakeCpuDevice(1, intersector)) {}

  void* Allocate(size_t bytes) override {
    return inner().Allocate(allocations_to_failure-- == 0 ? size_t{1} << 62 : bytes);
  }

  int allocations_to_failure = -1;
};

}  // namespace remora::test
