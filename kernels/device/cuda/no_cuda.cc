// Takes the place of the CUDA back end in a build without the toolkit.

#include "kernels/device/device.h"

namespace remora {

absl::StatusOr<std::string> CudaDeviceName() {
  return absl::UnavailableError("this program was built without CUDA");
}

absl::StatusOr<std::unique_ptr<Device>> MakeCudaDevice() { return CudaDeviceName().status(); }

}  // namespace remora
