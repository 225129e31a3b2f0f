// What a batch of edits is applied with.
#pragma once

#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "server/scene/assets/asset.h"
#include "server/scene/hierarchy.h"
#include "server/scene/rights.h"

namespace remora {

struct SunlessPanorama;

struct MadeMesh {
  std::shared_ptr<const Mesh> mesh;
  MeshExtent extent;
};

struct EditContext {
  Actor actor;
  AssetFinder find_asset = FinderOf({});
  // Making a mesh reads all its vertices. So a batch is first tried off the tick, and the tick then
  // finds its meshes here.
  absl::flat_hash_map<std::string, MadeMesh> made_meshes{};
  // The same for the last panorama whose sun it took out.
  std::shared_ptr<const SunlessPanorama> sunless{};
};

}  // namespace remora
