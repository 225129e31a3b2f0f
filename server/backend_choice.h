// What --backend means, for the server and the baker.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "server/world/world.h"

namespace remora {

struct BackendChoice {
  Backend backend = Backend::kCpu;
  std::string device;       // The GPU's name, or "CPU".
  std::string description;  // The same, or "the CPU" and why.
};

// `flag` is "auto", "cuda" or "cpu".
inline absl::StatusOr<BackendChoice> ChooseBackend(const std::string& flag) {
  absl::StatusOr<std::string> gpu = absl::FailedPreconditionError("--backend is cpu");
  if (flag != "cpu") gpu = FindCudaDevice();
  if (gpu.ok()) return BackendChoice{Backend::kCuda, *gpu, *gpu};
  if (flag == "cuda") {
    return absl::FailedPreconditionError(absl::StrCat("--backend cuda: ", gpu.status().message()));
  }
  return BackendChoice{Backend::kCpu, "CPU",
                       absl::StrCat("the CPU (", gpu.status().message(), ")")};
}

}  // namespace remora
