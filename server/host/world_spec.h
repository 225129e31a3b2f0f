// What a world is made from, as flags, a config file or an RPC describe it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "server/scene/load.h"
#include "server/world/world.h"

namespace remora {

inline constexpr std::string_view kDefaultWorld = "default";

struct WorldSpec {
  std::string name{kDefaultWorld};
  std::filesystem::path scene;  // Empty for the built-in scene.
  SceneOptions scene_options;
  uint32_t cells = WorldOptions().cells;
  std::optional<float> cell_size_m;  // By default the cache file's, or else WorldOptions'.
  bool trace = true;
  bool animate = false;         // The built-in scene moves while the world has a client.
  std::filesystem::path cache;  // Empty for none.
  int stream_threads = 0;       // See PublisherOptions.
  uint64_t memory_mib = 0;      // With 0, all that the server has and its other worlds leave.
  bool is_requested = false;    // By a client, and not by the server's flags.
};

// A name is safe in a header, a file's name and a metric's label.
absl::Status CheckWorldName(std::string_view name);

// Checks the name and the numbers.
absl::Status CheckWorldSpec(const WorldSpec& spec);

}  // namespace remora
