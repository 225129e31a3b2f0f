// A scene's small values as edit.proto spells them.
#pragma once

#include "remora/v1/edit.pb.h"
#include "server/scene/scene.h"

namespace remora {

inline void Fill(v1::Vec3* out, glm::dvec3 v) {
  out->set_x(v.x);
  out->set_y(v.y);
  out->set_z(v.z);
}

inline void Fill(v1::Rgb* out, glm::vec3 color) {
  out->set_r(color.r);
  out->set_g(color.g);
  out->set_b(color.b);
}

// These two fill in what differs from `before`, or everything if that is null.
void Fill(v1::LightValues* out, const Light& light, const Light* before = nullptr);
void Fill(v1::NodeValues* out, const Node& node, const Node* before = nullptr);

}  // namespace remora
