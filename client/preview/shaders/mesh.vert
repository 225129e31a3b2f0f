#version 450
#include "frame.glsl"

layout(push_constant) uniform Draw { DrawData draw; };

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec4 uvs;
layout(location = 3) in vec4 color;

layout(location = 0) out vec3 out_position;
layout(location = 1) out vec3 out_normal;
layout(location = 2) out vec4 out_uvs;
layout(location = 3) out vec4 out_color;

void main() {
  vec4 x = draw.to_eye_rows[0], y = draw.to_eye_rows[1], z = draw.to_eye_rows[2];
  out_position = vec4(position, 1.0) * mat3x4(x, y, z);
  // The cofactors turn a normal as the inverse transpose does, up to its length and sign.
  vec3 turned = normal * mat3(cross(y.xyz, z.xyz), cross(z.xyz, x.xyz), cross(x.xyz, y.xyz));
  out_normal = turned * inversesqrt(max(dot(turned, turned), 1e-36));
  out_uvs = uvs;
  out_color = color;
  gl_Position = draw.to_clip * vec4(position, 1.0);
}
