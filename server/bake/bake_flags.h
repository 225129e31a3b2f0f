// The command line of remora-bake.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "server/bake/baker.h"

namespace remora {

struct BakeFlags {
  std::filesystem::path scene;
  std::filesystem::path out;
  SceneOptions scene_options;
  BakeOptions options;
  std::string backend = "auto";
  std::optional<float> cell_size_m;
  double save_interval_s = 60;
};

// CANCELLED once it has printed the help or the version.
absl::StatusOr<BakeFlags> ParseBakeFlags(int argc, char** argv);

}  // namespace remora
