// One revision of a world's scene.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "server/scene/editor.h"
#include "server/scene/exporter.h"

namespace remora {

struct ReplayReport;

struct SceneSnapshot {
  SceneEditor editor;
  SceneExporter exporter;
  std::string name;  // Of the scene's file.
  uint64_t revision = 0;
  // Of applying the saved edits to this export of the scene. It has those that did not fit.
  std::shared_ptr<const ReplayReport> replayed;
};

}  // namespace remora
