// The edits of a draft that concern nodes and lights.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "server/scene/content_draft.h"
#include "server/scene/placement.h"
#include "server/scene/registrar.h"

namespace remora {

// Each edit returns the id of what it made or touched.
class NodeDraft {
 public:
  // All but the limits must outlive it.
  NodeDraft(const IndexedScene& loaded, IndexedScene& edited, Registrar& registrar,
            DraftMeter& meter, ContentDraft& content, const SceneLimits& limits)
      : loaded_(loaded),
        edited_(edited),
        registrar_(registrar),
        meter_(meter),
        content_(content),
        limits_(limits) {}

  absl::StatusOr<uint32_t> AddLight(const v1::AddLight& edit);
  absl::StatusOr<uint32_t> SetLight(const v1::SetLight& edit);
  absl::StatusOr<uint32_t> RemoveLight(const v1::RemoveLight& edit);
  absl::StatusOr<uint32_t> AddNode(const v1::AddNode& edit);
  absl::StatusOr<uint32_t> SetNode(const v1::SetNode& edit);
  absl::StatusOr<uint32_t> CopyNode(const v1::CopyNode& edit);
  absl::StatusOr<uint32_t> RemoveNode(const v1::RemoveNode& edit);
  absl::StatusOr<uint32_t> SetTransforms(const v1::SetTransforms& edit);
  absl::StatusOr<uint32_t> SetPose(const v1::SetPose& edit);

  // Refuses a run of copies that is sure to outgrow the budget, before the first is made. Each may
  // double the next, so finding that out by making them would take as long as filling the budget.
  absl::Status ForeseeCopies(const v1::EditBatch& batch, int first);

  // Adds, changes or removes the light that a panorama's sun is.
  void SetPanoramaSun(const Sky& before, const Sky& after);

  // These two ask for no right.
  void EraseNode(uint32_t id);
  void EraseLight(uint32_t id);

  // For a thing whose owner may have changed, on which its placing depends.
  void PlaceAgain(Thing thing);

  // Call it before a mesh is replaced. Its instances are gone until Finish().
  absl::Status Withdraw(int mesh);

  [[nodiscard]] const std::vector<uint32_t>& skipped() const { return skipped_; }

  // Places what the edits touched.
  absl::Status Finish();

 private:
  // Gives the item the id that it asks for, or a new one for 0, and returns that.
  template <typename T>
  absl::StatusOr<uint32_t> Insert(ThingKind kind, Catalog<T>& catalog, T item);
  absl::StatusOr<uint32_t> InsertNode(Node node, AssetRef placements);
  absl::StatusOr<uint32_t> SetValuesOf(uint32_t id, const v1::NodeValues& values);
  absl::Status CopyLights(uint32_t from, uint32_t to);
  void FollowCopiedJoints(const absl::flat_hash_map<uint32_t, uint32_t>& copies);

  // The reference lasts until the nodes next change.
  Node& Touch(uint32_t id);
  // Lists the node if it must be.
  bool MustSkip(uint32_t id);

  // These give serial numbers.
  [[nodiscard]] std::vector<uint64_t> Subtree(uint32_t root) const;  // Parents first.
  [[nodiscard]] std::vector<uint64_t> LightsInCopyingOrder(uint32_t node) const;

  [[nodiscard]] glm::dmat4 ToWorld(uint32_t node) const;

  const IndexedScene& loaded_;
  IndexedScene& edited_;
  Registrar& registrar_;
  DraftMeter& meter_;
  ContentDraft& content_;
  SceneLimits limits_;
  InstancePlacer placer_{edited_.scene};
  uint64_t first_added_light_ = edited_.lights.next_serial();
  // The serial numbers of what needs placing, with repeats and with things since removed.
  std::vector<uint64_t> touched_nodes_;
  std::vector<uint64_t> touched_lights_;
  std::vector<uint32_t> skipped_;
  // The last number that a copy got, by the name of its original.
  absl::flat_hash_map<std::string, uint32_t> node_numbers_;
  absl::flat_hash_map<std::string, uint32_t> light_numbers_;
};

}  // namespace remora
