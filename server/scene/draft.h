// A copy of a scene that a batch of edits is tried on.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "remora/v1/edit.pb.h"
#include "server/scene/catalog.h"
#include "server/scene/limits.h"
#include "server/scene/scene.h"

namespace remora {

// Ids from here on are those of things that edits added, so a new export's own can't collide.
inline constexpr uint32_t kFirstAddedId = 1u << 30;

// Setting one up takes time in proportion to the scene, and an edit to what it touches.
class Draft {
 public:
  // `loaded` must outlive the draft.
  Draft(const Scene& loaded, Scene scene, uint32_t next_id, const SceneLimits& limits);

  // Returns the id of what the edit made or touched. After an error, drop the draft.
  absl::StatusOr<uint32_t> Apply(const v1::Edit& edit);

  [[nodiscard]] uint32_t next_id() const { return next_id_; }

  // The edited scene, which still needs Place().
  Scene Finish() &&;

 private:
  struct MaterialName {
    uint32_t id;
    std::string name;
  };
  struct Attached {
    std::vector<uint32_t> nodes;
    std::vector<uint32_t> lights;
  };

  absl::StatusOr<uint32_t> AddLight(const v1::AddLight& edit);
  absl::StatusOr<uint32_t> SetLight(const v1::SetLight& edit);
  absl::StatusOr<uint32_t> RemoveLight(const v1::RemoveLight& edit);
  absl::StatusOr<uint32_t> AddNode(const v1::AddNode& edit);
  absl::StatusOr<uint32_t> SetNode(const v1::SetNode& edit);
  absl::StatusOr<uint32_t> CopyNode(const v1::CopyNode& edit);
  absl::StatusOr<uint32_t> RemoveNode(const v1::RemoveNode& edit);
  absl::StatusOr<uint32_t> SetMaterial(const v1::SetMaterial& edit);

  // Gives the item the id that it asks for, or a new one for 0, and returns that.
  template <typename T>
  absl::StatusOr<uint32_t> Insert(Catalog<T>& catalog, T item);

  absl::StatusOr<Light*> FindLight(const v1::Target& target);
  glm::dmat4 ToWorld(uint32_t node);
  Attached& AttachedTo(uint32_t node);
  std::vector<uint32_t> Subtree(uint32_t root);  // Parents first.

  const Scene& loaded_;
  Scene scene_;
  uint32_t next_id_;
  SceneLimits limits_;
  Catalog<Node> nodes_;
  Catalog<Light> lights_;
  // These are made for the first edit that needs them.
  std::optional<Catalog<Node>> loaded_nodes_;
  std::optional<Catalog<MaterialName>> materials_;
  std::optional<absl::flat_hash_map<uint32_t, Attached>> attached_;
};

}  // namespace remora
