// A camera as the messages spell it.
#pragma once

#include "client/conversions.h"
#include "remora/scene_types.h"

namespace remora {

// All but its name. `Message` is a SaveCamera or a SceneCamera.
template <typename Message>
void SetCameraValues(const RemoraSceneCamera& camera, Message* out) {
  SetXyz(camera.position_m, out->mutable_position_m());
  SetXyz(camera.forward, out->mutable_forward());
  SetXyz(camera.up, out->mutable_up());
  out->set_vertical_fov_rad(camera.vertical_fov_rad);
}

}  // namespace remora
