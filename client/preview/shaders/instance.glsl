// What every vertex shader of a mesh starts from.

layout(push_constant) uniform Draw { mat4 eye_to_clip; };

layout(location = 0) in vec3 position;
layout(location = 1) in mat3x4 to_eye_rows;  // The instance's.

vec3 PositionFromEye() { return vec4(position, 1.0) * to_eye_rows; }
