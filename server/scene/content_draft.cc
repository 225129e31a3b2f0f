#include "server/scene/content_draft.h"

#include <utility>

#include "absl/strings/escaping.h"
#include "server/scene/assets/geometry_asset.h"
#include "server/scene/text.h"
#include "server/scene/values.h"

namespace remora {
namespace {

uint64_t TotalBytes(const std::vector<AssetRef>& assets) {
  uint64_t bytes = 0;
  for (const AssetRef& asset : assets) bytes += asset->bytes;
  return bytes;
}

uint64_t TotalTriangles(const std::vector<AssetRef>& assets) {
  uint64_t triangles = 0;
  for (const AssetRef& asset : assets) {
    if (const auto geometry = asset->As<Primitive>()) triangles += geometry->indices.size() / 3;
  }
  return triangles;
}

uint64_t BytesToMake(const std::vector<AssetRef>& geometries) {
  uint64_t bytes = 0;
  for (const AssetRef& geometry : geometries) {
    bytes += sizeof(Primitive) + GeometryBytes(*geometry->As<Primitive>());
  }
  return bytes;
}

MadeMesh MakeMesh(const std::vector<AssetRef>& geometries, const std::vector<int>& materials) {
  auto mesh = std::make_shared<Mesh>();
  for (size_t i = 0; i < geometries.size(); ++i) {
    mesh->primitives.emplace_back(*geometries[i]->As<Primitive>()).material = materials[i];
  }
  const MeshExtent extent = ExtentOf(*mesh);
  return {std::move(mesh), extent};
}

}  // namespace

void ContentDraft::Offer(const std::vector<AssetRef>& assets) {
  for (const AssetRef& asset : assets) offered_[asset->id] = asset;
}

absl::StatusOr<AssetRef> ContentDraft::FindAnyAsset(const std::string& id) const {
  if (AssetRef asset = context_.find_asset(id)) return asset;
  if (const auto offered = offered_.find(id); offered != offered_.end()) return offered->second;
  if (id.empty()) return absl::InvalidArgumentError("the edit names no asset");
  return absl::FailedPreconditionError(
      absl::StrCat("the world holds no asset ", absl::BytesToHexString(id.substr(0, 32))));
}

const Content& ContentDraft::ContentOf(Thing thing) const {
  return edited_.ShelfOf(thing.kind).catalog.ById(thing.id);
}

void ContentDraft::Blank(ThingKind kind, uint32_t index) {
  static const auto kNoMesh = std::make_shared<const Mesh>();
  static const auto kNoImage = std::make_shared<const Image>(Image{1, 1, {255, 255, 255, 255}});
  if (kind == ThingKind::kMaterial) edited_.scene.materials.Mutable(index) = {};
  if (kind == ThingKind::kTexture) edited_.scene.images.Mutable(index) = kNoImage;
  if (kind != ThingKind::kMesh) return;
  edited_.scene.meshes.Mutable(index) = kNoMesh;
  edited_.content.triangles -= std::exchange(edited_.extents.Mutable(index), {}).triangles;
}

absl::StatusOr<uint32_t> ContentDraft::Insert(Thing thing, const std::string& name) {
  Shelf& shelf = edited_.ShelfOf(thing.kind);
  if (shelf.ids.size() - loaded_.ShelfOf(thing.kind).ids.size() - shelf.blanks.size() >=
      kMaxAddedContent) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "edits add ", kMaxAddedContent, " meshes, and as many materials and textures, at most"));
  }
  absl::StatusOr<uint32_t> id = registrar_.Admit(thing, name);
  if (!id.ok()) return id;
  const uint32_t index = shelf.blanks.empty() ? shelf.ids.size() : shelf.blanks.KeyAt(0);
  shelf.blanks.Erase(index);
  shelf.ids.Mutable(index) = *id;
  shelf.catalog.Add({*id, name, index, {}});
  Blank(thing.kind, index);
  return id;
}

absl::Status ContentDraft::Stock(Thing thing, std::vector<AssetRef> assets) {
  const Usage added{0, TotalTriangles(assets), TotalBytes(assets)};
  if (absl::Status status = registrar_.Charge(added); !status.ok()) return status;
  Catalog<Content>& catalog = edited_.ShelfOf(thing.kind).catalog;
  Content& content = catalog.Mutable(*catalog.SerialOf(thing.id));
  edited_.content.bytes += added.bytes - TotalBytes(content.assets);
  content.assets = std::move(assets);
  if (edited_.content.bytes > limits_.added_bytes) {
    return absl::ResourceExhaustedError(absl::StrCat("edits add ", limits_.added_bytes >> 20,
                                                     " MiB of meshes and textures at most"));
  }
  if (thing.kind == ThingKind::kMesh &&
      edited_.content.triangles + added.triangles - edited_.extents[content.index].triangles >
          limits_.triangles) {
    return absl::ResourceExhaustedError(
        absl::StrCat("a scene's meshes have ", limits_.triangles, " triangles at most"));
  }
  return absl::OkStatus();
}

absl::StatusOr<uint32_t> ContentDraft::SetImage(uint32_t id, const std::string& image) {
  const Thing texture{ThingKind::kTexture, id};
  const uint32_t index = ContentOf(texture).index;
  std::vector<AssetRef> assets;
  if (image.empty() && id < kFirstAddedId) {
    edited_.scene.images.Mutable(index) = loaded_.scene.images[index];
  } else {
    const absl::StatusOr<AssetRef> asset = FindAsset<Image>("an image", image);
    if (!asset.ok()) return asset.status();
    edited_.scene.images.Mutable(index) = assets.emplace_back(*asset)->As<Image>();
  }
  if (absl::Status status = Stock(texture, std::move(assets)); !status.ok()) return status;
  return id;
}

absl::StatusOr<uint32_t> ContentDraft::AddTexture(const v1::AddTexture& edit) {
  const absl::StatusOr<uint32_t> id = Insert({ThingKind::kTexture, edit.id()}, edit.name());
  return id.ok() ? SetImage(*id, edit.image()) : id;
}

absl::StatusOr<uint32_t> ContentDraft::SetTexture(const v1::SetTexture& edit) {
  const auto id = registrar_.Find(ThingKind::kTexture, edit.texture(), Right::kChange);
  return id.ok() ? SetImage(*id, edit.image()) : id;
}

absl::StatusOr<uint32_t> ContentDraft::SetValuesOf(uint32_t id, const v1::SetMaterial& values) {
  const Content& content = ContentOf({ThingKind::kMaterial, id});
  edited_.LinkMaterial(content, false);
  Material& material = edited_.scene.materials[content.index];
  material.name = content.name;
  const absl::Status status = SetValues(material, values, [&](const v1::Target& texture) {
    return registrar_.FindToUse(ThingKind::kTexture, texture);
  });
  if (!status.ok()) return status;
  edited_.LinkMaterial(content, true);
  return id;
}

absl::StatusOr<uint32_t> ContentDraft::AddMaterial(const v1::AddMaterial& edit) {
  const absl::StatusOr<uint32_t> id = Insert({ThingKind::kMaterial, edit.id()}, edit.name());
  return id.ok() ? SetValuesOf(*id, edit.values()) : id;
}

absl::StatusOr<uint32_t> ContentDraft::SetMaterial(const v1::SetMaterial& edit) {
  const auto id = registrar_.Find(ThingKind::kMaterial, edit.material(), Right::kChange);
  return id.ok() ? SetValuesOf(*id, edit) : id;
}

void ContentDraft::PutMesh(const Content& content, const MadeMesh& made) {
  edited_.LinkMesh(content, false);
  Blank(ThingKind::kMesh, content.index);
  edited_.scene.meshes.Mutable(content.index) = made.mesh;
  edited_.extents.Mutable(content.index) = made.extent;
  edited_.content.triangles += made.extent.triangles;
  edited_.LinkMesh(content, true);
}

absl::StatusOr<uint32_t> ContentDraft::SetMesh(uint32_t id, const MeshParts& parts) {
  if (parts.empty() && id >= kFirstAddedId) {
    return absl::InvalidArgumentError("a mesh needs at least one part");
  }
  std::vector<AssetRef> geometries;
  std::vector<int> materials;
  std::string recipe = absl::StrCat(meshes_made_++);
  for (const v1::MeshPart& part : parts) {
    const absl::StatusOr<AssetRef> geometry = FindAsset<Primitive>("a geometry", part.geometry());
    if (!geometry.ok()) return geometry.status();
    const auto material = registrar_.FindToUse(ThingKind::kMaterial, part.material());
    if (!material.ok()) return material.status();
    geometries.push_back(*geometry);
    materials.push_back(*material);
    absl::StrAppend(&recipe, ",", part.geometry(), *material);
  }
  const Thing mesh{ThingKind::kMesh, id};
  if (absl::Status status = Stock(mesh, geometries); !status.ok()) return status;
  const Content& content = ContentOf(mesh);
  if (parts.empty()) {
    PutMesh(content, {loaded_.scene.meshes[content.index], loaded_.extents[content.index]});
    return id;
  }
  MadeMesh& made = context_.made_meshes[recipe];
  if (made.mesh == nullptr) {
    // The context holds it to the end of the batch, even if a later edit replaces it.
    if (absl::Status status = meter_.Spend(BytesToMake(geometries)); !status.ok()) return status;
    made = MakeMesh(geometries, materials);
  }
  PutMesh(content, made);
  return id;
}

absl::StatusOr<uint32_t> ContentDraft::AddMesh(const v1::AddMesh& edit) {
  const absl::StatusOr<uint32_t> id = Insert({ThingKind::kMesh, edit.id()}, edit.name());
  return id.ok() ? SetMesh(*id, edit.parts()) : id;
}

absl::StatusOr<uint32_t> ContentDraft::Remove(ThingKind kind, const v1::Target& target) {
  absl::StatusOr<uint32_t> id = registrar_.Find(kind, target, Right::kRemove);
  if (!id.ok()) return id;
  const Content& content = ContentOf({kind, *id});
  const std::string what =
      absl::StrCat("the ", KindName(kind), " ", *id, " ", Quoted(content.name));
  if (*id < kFirstAddedId) {
    return absl::InvalidArgumentError(
        what + " belongs to the scene's file, so it can be replaced but not removed");
  }
  if (const std::optional<Thing> user = FirstUser({kind, *id})) {
    return absl::FailedPreconditionError(absl::StrCat(what, " is in use by the ",
                                                      KindName(user->kind), " ", user->id, " ",
                                                      Quoted(*edited_.NameOf(*user))));
  }
  Erase({kind, *id});
  return id;
}

std::optional<Thing> ContentDraft::FirstUser(Thing thing) const {
  const std::vector<uint32_t> users =
      edited_.ShelfOf(thing.kind).users.Of(ContentOf(thing).index, 1);
  if (users.empty()) return std::nullopt;
  return Thing{thing.kind == ThingKind::kMesh       ? ThingKind::kNode
               : thing.kind == ThingKind::kMaterial ? ThingKind::kMesh
                                                    : ThingKind::kMaterial,
               users[0]};
}

bool ContentDraft::IsRemovable(Thing thing) const {
  return thing.id >= kFirstAddedId && edited_.NameOf(thing) != nullptr && !FirstUser(thing) &&
         registrar_.Allows(thing, Right::kRemove);
}

void ContentDraft::Erase(Thing thing) {
  const Content content = ContentOf(thing);
  if (thing.kind == ThingKind::kMesh) edited_.LinkMesh(content, false);
  if (thing.kind == ThingKind::kMaterial) edited_.LinkMaterial(content, false);
  Blank(thing.kind, content.index);
  edited_.content.bytes -= TotalBytes(content.assets);
  Shelf& shelf = edited_.ShelfOf(thing.kind);
  shelf.ids.Mutable(content.index) = 0;
  shelf.catalog.Remove(*shelf.catalog.SerialOf(thing.id));
  freed_.emplace_back(thing.kind, content.index);
  registrar_.Forget(thing);
}

void ContentDraft::Prune(Thing thing) {
  if (!IsRemovable(thing)) return;
  const Scene& scene = edited_.scene;
  const uint32_t index = ContentOf(thing).index;
  std::vector<Thing> used;
  if (thing.kind == ThingKind::kMesh) {
    for (const Primitive& primitive : scene.meshes[index]->primitives) {
      used.push_back({ThingKind::kMaterial, edited_.materials.ids[primitive.material]});
    }
  } else if (thing.kind == ThingKind::kMaterial) {
    for (const Texture& texture : TexturesOf(scene.materials[index])) {
      if (texture.image >= 0) {
        used.push_back({ThingKind::kTexture, edited_.textures.ids[texture.image]});
      }
    }
  }
  Erase(thing);
  for (const Thing part : used) Prune(part);
}

void ContentDraft::Finish() {
  for (const auto& [kind, index] : freed_) edited_.ShelfOf(kind).blanks.Mutable(index);
}

}  // namespace remora
