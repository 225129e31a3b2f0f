// Lists, makes and removes a server's worlds, as a game's backend does for each match.
//
// `server` says how to connect, as it does for a client, and its `world` names the world. These
// block, and need no client.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "remora/status.h"
#include "remora/types.h"

namespace remora {

// As RemoraWorldInfo.
struct WorldSummary {
  std::string name;
  std::string scene;
  uint64_t revision = 0;
  uint64_t clients = 0;
  uint64_t device_bytes = 0;
  uint64_t reserved[7] = {};
};

// The worlds that the token names or, with a `world`, only that one.
Result<std::vector<WorldSummary>> ListWorlds(const RemoraClientOptions& server,
                                             double timeout_s = 10);

// These need an editor's token. A world's name has 1 to 63 of a-z, 0-9, "-" and "_".
//
// Returns once the scene is loaded. kRemoraAlreadyExists if there is such a world, and
// kRemoraResourceExhausted if it doesn't fit.
Status CreateWorld(const RemoraClientOptions& server, const RemoraWorldOptions& options = {},
                   double timeout_s = 600);
// Ends the world's streams, saves its cache if it has a file, and frees its memory.
Status RemoveWorld(const RemoraClientOptions& server, double timeout_s = 600);

}  // namespace remora
