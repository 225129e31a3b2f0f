// Checks the values in an edit, and writes them into what it changes.
#pragma once

#include "absl/status/status.h"
#include "remora/v1/edit.pb.h"
#include "server/scene/scene.h"

namespace remora {

// An error names the field. What was being changed is then half done, and must be dropped.

// `to_world` is that of the light's node, and `on_node` may be null.
absl::Status SetValues(Light& light, const v1::LightValues& values, const v1::PlaceOnNode* on_node,
                       const glm::dmat4& to_world);
absl::Status SetValues(Node& node, const v1::NodeValues& values);
absl::Status SetValues(Material& material, const v1::SetMaterial& edit);
absl::Status SetValues(Sky& sky, const v1::SetSky& edit, const Sky& loaded);

}  // namespace remora
