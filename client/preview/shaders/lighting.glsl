// All the light at a point of a surface: the scene's lights, and what Remora streams.
#include "remora.glsl"

#include "direct.glsl"

// What the glossy layer sends to the eye of the streamed light, in cd/m² (Karis 2013, split sum).
vec3 Reflection(vec3 position, vec3 geometric, Brdf brdf, RemoraLight cached) {
  if (!IsGlossy(brdf)) return vec3(0.0);
  return brdf.layer.albedo *
         RemoraReflectLit(position, geometric, LobeAxis(brdf), brdf.roughness, cached);
}
