// Checks the values in an edit, and writes them into what it changes.
#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "remora/v1/edit.pb.h"
#include "server/scene/scene.h"

namespace remora {

// An error names the field. What was being changed is then half done, and must be dropped.

// `to_world` is that of the light's node, and `on_node` may be null.
absl::Status SetValues(Light& light, const v1::LightValues& values, const v1::PlaceOnNode* on_node,
                       const glm::dmat4& to_world);

// All but its name.
absl::Status SetValues(Camera& camera, const v1::SaveCamera& edit);

// All but its mesh.
absl::Status SetValues(Node& node, const v1::NodeValues& values);
absl::Status SetValues(Node& node, const v1::SetPose& edit);
absl::Status SetValues(Skin& skin, const v1::NodeSkin& values);

// For the node at `position` in the edit's lists, once their lengths have been checked.
absl::Status CheckLengths(const v1::SetTransforms& edit);
absl::Status SetValues(Transform& transform, const v1::SetTransforms& edit, int position);

// `find` gives the index of a texture's image.
using TextureFinder = absl::FunctionRef<absl::StatusOr<int>(const v1::Target&)>;
absl::Status SetValues(Material& material, const v1::SetMaterial& edit, TextureFinder find);

// `panorama` is the one to switch on, if there is one. The caller takes out its sun.
absl::Status SetValues(Sky& sky, const v1::SetSky& edit,
                       const std::shared_ptr<const Panorama>& panorama);

}  // namespace remora
