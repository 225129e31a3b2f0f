// The scene flags that remora-server and remora-bake share.
#pragma once

#include <functional>
#include <string>

#include "server/scene/load.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}  // namespace CLI

namespace remora {

// Adds the flags that set `options`, which must outlive the parse. SCENE is the caller's.
void AddSceneFlags(CLI::App& app, SceneOptions& options);

// Reads the "X,Y,Z" of a flag, or throws CLI::ValidationError.
glm::dvec3 ParseTriple(const std::string& flag, const std::string& text);

// A check for CLI11. An unset shell variable must not switch off what a flag asks for.
std::string NotEmpty(const std::string& text);

// A check for CLI11. Unlike its own, it refuses NaN.
std::function<std::string(const std::string&)> NumberBetween(double low, double high);

}  // namespace remora
