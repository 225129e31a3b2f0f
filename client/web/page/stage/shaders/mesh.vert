// An attribute that a geometry lacks is a constant, which GL keeps by location for all programs.
// So those have fixed locations, above the ones that other programs use.
layout(location = 0) in vec3 vertex;
layout(location = 1) in mat4 instanceMatrix;
layout(location = 12) in vec3 vertex_normal;
layout(location = 13) in vec4 vertex_color;
layout(location = 14) in vec2 uv;
layout(location = 15) in vec2 uv1;

uniform mat4 modelMatrix;  // Only a translation.
uniform mat4 projectionMatrix;

out vec3 position;
out vec3 normal;
out vec4 uvs;
out vec4 color;
flat out uvec2 object_and_mirrored;

void main() {
  mat3 m = mat3(instanceMatrix);
  position = m * vertex + (instanceMatrix[3].xyz + modelMatrix[3].xyz);
  // The cofactors turn a normal as the inverse transpose does, up to its length and sign.
  mat3 cofactors = mat3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
  vec3 turned = cofactors * vertex_normal;
  normal = turned * inversesqrt(max(dot(turned, turned), 1e-36));
  uvs = vec4(uv, uv1);
  color = clamp(vertex_color, 0.0, 1.0);
  object_and_mirrored = uvec2(0u, dot(m[0], cofactors[0]) < 0.0);
  gl_Position = projectionMatrix * vec4(position, 1.0);
}
