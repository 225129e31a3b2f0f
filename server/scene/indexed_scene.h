// A placed scene, with all that lets an edit cost only what it touches.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "server/scene/assets/asset.h"
#include "server/scene/catalog.h"
#include "server/scene/footprint.h"
#include "server/scene/hierarchy.h"
#include "server/scene/rights.h"
#include "server/scene/scene.h"

namespace remora {

class MemoryClaim;

// Ids from here on are those of things that edits added, so a new export's own can't collide.
inline constexpr uint32_t kFirstAddedId = 1u << 30;

// Pairs of numbers, which are looked up by the first.
class Relation {
 public:
  void Add(uint32_t from, uint32_t to) { pairs_.Mutable(uint64_t{from} << 32 | to); }
  void Remove(uint32_t from, uint32_t to) { pairs_.Erase(uint64_t{from} << 32 | to); }
  [[nodiscard]] std::vector<uint32_t> Of(uint32_t from, size_t most = SIZE_MAX) const;

 private:
  SharedMap<bool> pairs_;
};

// The meshes, the materials or the textures. Those of the scene's file have their index plus one as
// their id, and are never removed.
struct Shelf {
  explicit Shelf(SharedVector<Content> loaded);

  Catalog<Content> catalog;
  SharedMap<uint32_t> ids;  // By index. 0 for a blank.
  SharedMap<bool> blanks;   // The indices that are free.
  // From an index to the ids of the nodes that show the mesh, of the meshes that have the material,
  // or of the materials that read the texture.
  Relation users;
};

// Making one takes time in proportion to the scene. A copy takes constant time.
struct IndexedScene {
  explicit IndexedScene(Scene loaded);

  // `kind` is neither a node nor a light.
  [[nodiscard]] const Shelf& ShelfOf(ThingKind kind) const;
  Shelf& ShelfOf(ThingKind kind);

  // Null if there is no such thing.
  [[nodiscard]] const std::string* NameOf(Thing thing) const;
  [[nodiscard]] const Node* FindNode(uint32_t id) const;
  [[nodiscard]] const Light* FindLight(uint32_t id) const;

  // Keep `users` and `skinned` up to date. Call each with false before a change, and true after it.
  void Link(const Node& node, bool linked);
  void LinkMesh(const Content& mesh, bool linked);
  void LinkMaterial(const Content& material, bool linked);

  // Claims its footprint, for as long as it or a copy lasts. `what` is the subject of a refusal.
  absl::Status Claim(const SceneLimits& limits, const char* what);

  // The uploaded assets that it uses, each once.
  [[nodiscard]] std::vector<AssetRef> Assets() const;

  Scene scene;
  Catalog<Node> nodes;    // Its items are `scene.nodes`.
  Catalog<Light> lights;  // Hidden ones too.
  Shelf materials;
  Shelf meshes;  // One of the scene's file has the name of the first node that shows it.
  Shelf textures;
  SharedMap<uint64_t>
      cameras;  // The key of each in `scene.cameras`, by its node's id and that key.
  MeshExtents extents;
  Relation skinned;                // From the id of a joint to those of the nodes that it poses.
  SharedMap<AssetRef> placements;  // By the id of a node whose own were uploaded.
  AssetRef panorama;               // The last that was uploaded, whether or not it is on.
  RightsTable rights;
  uint64_t copies = 0;  // CountCopies() of all nodes.
  Usage content;        // Of the shelves. Its bytes are those of their assets.
  uint32_t next_id = kFirstAddedId;
  Footprint footprint;
  std::shared_ptr<const MemoryClaim> claim;
};

}  // namespace remora
