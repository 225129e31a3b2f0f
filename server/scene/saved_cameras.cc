#include "server/scene/saved_cameras.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/scene/camera_limits.h"
#include "server/scene/limits.h"
#include "server/scene/messages.h"
#include "server/scene/text.h"
#include "server/scene/values.h"

namespace remora {

absl::Status SaveCamera(const v1::SaveCamera& edit, SharedVector<Camera>& cameras) {
  if (edit.name().empty() || edit.name().size() > kMaxNameBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("a camera needs a name of 1 to ", kMaxNameBytes, " bytes"));
  }
  Camera camera{.name = edit.name(), .saved = true};
  if (absl::Status status = SetValues(camera, edit); !status.ok()) return status;

  const SharedMap<Camera>& all = cameras;
  if (const auto old = std::ranges::find(all, camera.name, &Camera::name); old != all.end()) {
    if (!old->saved) {
      return absl::AlreadyExistsError(absl::StrCat("the scene's file has a camera named ",
                                                   Quoted(camera.name), "; pick another name"));
    }
    cameras.Mutable(old.key()) = std::move(camera);
  } else if (std::ranges::count_if(all, &Camera::saved) < kMaxSavedCameras) {
    cameras.push_back(std::move(camera));
  } else {
    return absl::ResourceExhaustedError(
        absl::StrCat("a world has ", kMaxSavedCameras, " saved cameras at most; remove one"));
  }
  return absl::OkStatus();
}

absl::Status RemoveCamera(const v1::RemoveCamera& edit, SharedVector<Camera>& cameras) {
  const SharedMap<Camera>& all = cameras;
  std::vector<std::string_view> others;
  for (auto camera = all.begin(); camera != all.end(); ++camera) {
    if (!camera->saved) continue;
    if (camera->name == edit.name()) {
      cameras.Erase(camera.key());
      return absl::OkStatus();
    }
    others.push_back(camera->name);
  }
  return absl::NotFoundError(absl::StrCat("no saved camera is named ", Quoted(edit.name()), "; ",
                                          SuggestNames(edit.name(), others)));
}

void AddCameraEdits(const SharedMap<Camera>& from, const SharedMap<Camera>& to,
                    v1::EditBatch& batch) {
  std::vector<const Camera*> saved;
  ForEachDifference(from, to, [&](uint64_t, const Camera* old, const Camera* camera) {
    if (camera != nullptr && camera->saved) saved.push_back(camera);
    if (old != nullptr && old->saved && (camera == nullptr || camera->name != old->name)) {
      batch.add_edits()->mutable_remove_camera()->set_name(old->name);
    }
  });
  for (const Camera* camera : saved) Fill(batch.add_edits()->mutable_save_camera(), *camera);
}

v1::EditBatch WithoutCameraEdits(v1::EditBatch batch) {
  auto& edits = *batch.mutable_edits();
  const auto is_of_camera = [](const v1::Edit& edit) {
    return edit.has_save_camera() || edit.has_remove_camera();
  };
  edits.erase(std::remove_if(edits.begin(), edits.end(), is_of_camera), edits.end());
  return batch;
}

}  // namespace remora
