// The edits of a draft that concern meshes, materials and textures.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "server/scene/draft_meter.h"
#include "server/scene/edit_context.h"
#include "server/scene/registrar.h"

namespace remora {

// Each edit returns the id of what it made or touched.
class ContentDraft {
 public:
  using MeshParts = google::protobuf::RepeatedPtrField<v1::MeshPart>;

  // All but the limits must outlive it.
  ContentDraft(const IndexedScene& loaded, IndexedScene& edited, Registrar& registrar,
               DraftMeter& meter, EditContext& context, const SceneLimits& limits)
      : loaded_(loaded),
        edited_(edited),
        registrar_(registrar),
        meter_(meter),
        context_(context),
        limits_(limits) {}

  absl::StatusOr<uint32_t> AddTexture(const v1::AddTexture& edit);
  absl::StatusOr<uint32_t> SetTexture(const v1::SetTexture& edit);
  absl::StatusOr<uint32_t> AddMaterial(const v1::AddMaterial& edit);
  absl::StatusOr<uint32_t> SetMaterial(const v1::SetMaterial& edit);
  absl::StatusOr<uint32_t> AddMesh(const v1::AddMesh& edit);
  // The caller sees to the instances of the mesh.
  absl::StatusOr<uint32_t> SetMesh(uint32_t id, const MeshParts& parts);
  absl::StatusOr<uint32_t> Remove(ThingKind kind, const v1::Target& target);

  [[nodiscard]] std::optional<Thing> FirstUser(Thing thing) const;
  // Whether an edit added it, nothing uses it, and the actor may remove it.
  [[nodiscard]] bool IsRemovable(Thing thing) const;
  void Erase(Thing thing);
  // Erases it if it is removable, and likewise what it used.
  void Prune(Thing thing);

  // Lets edits name these, as well as those of the context.
  void Offer(const std::vector<AssetRef>& assets);

  template <typename T>
  [[nodiscard]] absl::StatusOr<AssetRef> FindAsset(const char* kind, const std::string& id) const {
    absl::StatusOr<AssetRef> asset = FindAnyAsset(id);
    if (!asset.ok() || (*asset)->As<T>() != nullptr) return asset;
    return absl::InvalidArgumentError(absl::StrCat("the asset is not ", kind));
  }

  // Frees the places of what was removed. Until then an index means one thing, before and after.
  void Finish();

 private:
  [[nodiscard]] absl::StatusOr<AssetRef> FindAnyAsset(const std::string& id) const;
  // Gives it an id and a blank place.
  absl::StatusOr<uint32_t> Insert(Thing thing, const std::string& name);
  void Blank(ThingKind kind, uint32_t index);
  // Gives a thing other assets, within the limits.
  absl::Status Stock(Thing thing, std::vector<AssetRef> assets);
  [[nodiscard]] const Content& ContentOf(Thing thing) const;

  absl::StatusOr<uint32_t> SetImage(uint32_t id, const std::string& image);
  absl::StatusOr<uint32_t> SetValuesOf(uint32_t id, const v1::SetMaterial& values);
  void PutMesh(const Content& content, const MadeMesh& made);

  const IndexedScene& loaded_;
  IndexedScene& edited_;
  Registrar& registrar_;
  DraftMeter& meter_;
  EditContext& context_;
  SceneLimits limits_;
  absl::flat_hash_map<std::string, AssetRef> offered_;
  std::vector<std::pair<ThingKind, uint32_t>> freed_;
  int meshes_made_ = 0;
};

}  // namespace remora
