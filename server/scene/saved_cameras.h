// The cameras that edits save. They are known by name, and follow those of the scene's file.
#pragma once

#include "absl/status/status.h"
#include "remora/v1/edit.pb.h"
#include "server/scene/scene.h"

namespace remora {

absl::Status SaveCamera(const v1::SaveCamera& edit, SharedVector<Camera>& cameras);
absl::Status RemoveCamera(const v1::RemoveCamera& edit, SharedVector<Camera>& cameras);

// Appends the edits that lead from the saved cameras of one list to those of another.
void AddCameraEdits(const SharedMap<Camera>& from, const SharedMap<Camera>& to,
                    v1::EditBatch& batch);

// The edits that can change light.
v1::EditBatch WithoutCameraEdits(v1::EditBatch batch);

}  // namespace remora
