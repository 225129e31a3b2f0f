// The scene flags that remora-server and remora-bake share.
#pragma once

#include "server/scene/load.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}  // namespace CLI

namespace remora {

// Adds the flags that set `options`, which must outlive the parse. SCENE is the caller's.
void AddSceneFlags(CLI::App& app, SceneOptions& options);

}  // namespace remora
