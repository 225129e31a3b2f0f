// Vectors and colours in edit.proto's messages, and back.
#pragma once

#include "remora/v1/scene.pb.h"
#include "shaders/maths.h"

namespace remora::preview {

inline dvec3 FromMessage(const v1::Vec3& v) { return {v.x(), v.y(), v.z()}; }
inline vec3 FromMessage(const v1::Rgb& c) { return {c.r(), c.g(), c.b()}; }

inline void ToMessage(dvec3 v, v1::Vec3* message) {
  message->set_x(v.x);
  message->set_y(v.y);
  message->set_z(v.z);
}

inline void ToMessage(vec3 color, v1::Rgb* message) {
  message->set_r(color.r);
  message->set_g(color.g);
  message->set_b(color.b);
}

}  // namespace remora::preview
