#version 450
#include "instance.glsl"

layout(location = 4) in uvec2 object_and_mirrored;
layout(location = 5) in vec3 normal;
layout(location = 6) in vec4 uvs;
layout(location = 7) in vec4 color;

layout(location = 0) out vec3 out_position;
layout(location = 1) out vec3 out_normal;
layout(location = 2) out vec4 out_uvs;
layout(location = 3) out vec4 out_color;
layout(location = 4) flat out uvec2 out_object_and_mirrored;

void main() {
  vec4 x = to_eye_rows[0], y = to_eye_rows[1], z = to_eye_rows[2];
  out_position = PositionFromEye();
  // The cofactors turn a normal as the inverse transpose does, up to its length and sign.
  vec3 turned = normal * mat3(cross(y.xyz, z.xyz), cross(z.xyz, x.xyz), cross(x.xyz, y.xyz));
  out_normal = turned * inversesqrt(max(dot(turned, turned), 1e-36));
  out_uvs = uvs;
  out_color = color;
  out_object_and_mirrored = object_and_mirrored;
  gl_Position = eye_to_clip * vec4(out_position, 1.0);
}
