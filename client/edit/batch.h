// A batch of edits as it waits to be sent, and how the API's structs become one.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/edit/upload.h"
#include "remora/scene_types.h"
#include "remora/v1/edit.pb.h"

namespace remora {

struct Batch {
  // On the heap, so that `id_fields` outlive a move.
  std::unique_ptr<v1::EditBatch> message = std::make_unique<v1::EditBatch>();
  size_t message_bytes = 0;  // Once serialised.

  std::shared_ptr<std::vector<OutgoingAsset>> assets;  // Null if it has none.
  std::vector<std::string*> id_fields;                 // For each asset, where `message` names it.
  size_t asset_bytes = 0;                              // The memory that they take.
};

// Copies all that the edits point to. An error names the edit.
absl::StatusOr<Batch> MakeBatch(std::span<const RemoraEdit> edits);

// Checks the pointers and the counts.
absl::Status CheckPose(const RemoraPose& pose);

}  // namespace remora
