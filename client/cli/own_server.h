// A server inside the `remora` program, for a SOURCE that is a scene. Its library is opened only
// then, so the program itself needs no CUDA, Embree or glTF reader.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace remora::cli {

struct OwnServer {
  std::string address;
  std::string token;
  std::shared_ptr<void> running;  // The server stops with the last copy.
};

// Takes the arguments of remora-server.
absl::StatusOr<OwnServer> StartOwnServer(const std::vector<std::string>& arguments);

}  // namespace remora::cli
