// How `remora probe` reads a client's light. A program links one reader: the full one Vulkan's, and
// the small one the CPU's.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/points_csv.h"
#include "remora/client.h"

namespace remora::cli {

struct ProbeReading {
  glm::vec3 light{0};  // Irradiance in lux or, for a reflection, radiance in cd/m².
  bool found = false;
};

class ProbeReader {
 public:
  struct Options {
    bool reflections = false;
    bool as_viewed = false;  // At the footprint of the client's view, in place of the finest cells.
  };

  // The client must outlive it. All that is slow about starting is done here, and not in Read.
  static absl::StatusOr<std::unique_ptr<ProbeReader>> Create(Client& client, Options options);

  virtual ~ProbeReader() = default;

  // Of the light that the client holds now.
  virtual absl::StatusOr<std::vector<ProbeReading>> Read(std::span<const ProbePoint> points) = 0;
};

}  // namespace remora::cli
