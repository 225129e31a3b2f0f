// A placed scene, with all that lets an edit cost only what it touches.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "server/scene/catalog.h"
#include "server/scene/hierarchy.h"
#include "server/scene/scene.h"

namespace remora {

// Ids from here on are those of things that edits added, so a new export's own can't collide.
inline constexpr uint32_t kFirstAddedId = 1u << 30;

// Making one takes time in proportion to the scene. A copy takes constant time.
struct IndexedScene {
  explicit IndexedScene(Scene loaded);

  Scene scene;
  Catalog<Node> nodes;    // Its items are `scene.nodes`.
  Catalog<Light> lights;  // Hidden ones too.
  Catalog<MaterialName> materials;
  SharedMap<uint64_t>
      cameras;  // The key of each in `scene.cameras`, by its node's id and that key.
  std::shared_ptr<const std::vector<Bounds>> mesh_bounds;
  uint64_t copies = 0;  // CountCopies() of all nodes.
  uint32_t next_id = kFirstAddedId;
};

}  // namespace remora
