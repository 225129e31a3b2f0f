// A copy of a scene that a batch of edits is tried on.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "remora/v1/edit.pb.h"
#include "server/scene/indexed_scene.h"
#include "server/scene/limits.h"
#include "server/scene/placement.h"

namespace remora {

// An edit takes time for what it touches, and Finish() for what the edits moved.
class Draft {
 public:
  // `loaded` must outlive the draft.
  Draft(const IndexedScene& loaded, IndexedScene scene, const SceneLimits& limits);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  // Returns the id of what the edit made or touched. After an error, drop the draft.
  absl::StatusOr<uint32_t> Apply(const v1::Edit& edit);

  // The edited scene, or the error, that PlaceWithinLimits() would give.
  absl::StatusOr<IndexedScene> Finish() &&;

 private:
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
  void EraseLight(uint64_t serial);

  // These give serial numbers.
  [[nodiscard]] absl::StatusOr<uint64_t> FindNode(const v1::Target& target) const;
  [[nodiscard]] absl::StatusOr<uint64_t> FindLight(const v1::Target& target) const;
  [[nodiscard]] std::vector<uint64_t> Subtree(uint64_t root) const;  // Parents first.
  [[nodiscard]] std::vector<uint64_t> LightsInCopyingOrder(uint32_t node) const;

  [[nodiscard]] glm::dmat4 ToWorld(uint32_t node) const;

  const IndexedScene& loaded_;
  IndexedScene edited_;
  SceneLimits limits_;
  InstancePlacer placer_{edited_.scene};
  uint64_t first_added_light_ = edited_.lights.next_serial();
  // The serial numbers of what needs placing, with repeats and with things since removed.
  std::vector<uint64_t> touched_nodes_;
  std::vector<uint64_t> touched_lights_;
  // The last number that a copy got, by the name of its original.
  absl::flat_hash_map<std::string, uint32_t> node_numbers_;
  absl::flat_hash_map<std::string, uint32_t> light_numbers_;
};

}  // namespace remora
