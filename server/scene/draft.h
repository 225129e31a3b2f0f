// A copy of a scene that a batch of edits is tried on.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "remora/v1/edit.pb.h"
#include "server/scene/content_draft.h"
#include "server/scene/node_draft.h"

namespace remora {

// An edit takes time for what it touches, and Finish() for what the edits moved.
class Draft {
 public:
  // All but the limits must outlive the draft.
  Draft(const IndexedScene& loaded, const IndexedScene& before, const SceneLimits& limits,
        EditContext& context);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  // Applies one edit of a batch, and returns the id of what it made or touched. After an error,
  // drop the draft.
  absl::StatusOr<uint32_t> Apply(const v1::EditBatch& batch, int index);

  // Removes the transient things of the leases that `has_ended`. A mesh, material or texture that
  // something else has come to use stays for as long as that does.
  void Vanish(absl::FunctionRef<bool(const std::string& lease)> has_ended);

  [[nodiscard]] const std::vector<uint32_t>& skipped_nodes() const { return nodes_.skipped(); }

  // The edited scene, or the error of a quota, of the memory budget or of PlaceWithinLimits().
  absl::StatusOr<IndexedScene> Finish() &&;

 private:
  absl::StatusOr<uint32_t> Dispatch(const v1::Edit& edit);
  absl::StatusOr<uint32_t> SetSky(const v1::SetSky& edit);
  absl::Status TakeOutSun(const Sky& before, bool is_asked_for);
  absl::StatusOr<uint32_t> SetMesh(const v1::SetMesh& edit);
  absl::StatusOr<uint32_t> SetAccess(const v1::SetAccess& edit);
  absl::StatusOr<uint32_t> AddModel(const v1::AddModel& edit);
  absl::StatusOr<uint32_t> EditCameras(const v1::Edit& edit);
  absl::StatusOr<uint32_t> Reset();

  const IndexedScene& loaded_;
  const IndexedScene& before_;
  IndexedScene edited_;
  SceneLimits limits_;
  EditContext& context_;
  DraftMeter meter_;
  Registrar registrar_;
  ContentDraft content_;
  NodeDraft nodes_;
  bool only_moved_ = true;  // Then neither a quota nor the budget needs a look.
};

}  // namespace remora
