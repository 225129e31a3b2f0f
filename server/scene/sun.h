// The light that a physical sky follows.
#pragma once

#include "proto/sky/daylight.h"
#include "server/scene/scene.h"

namespace remora {

// The first of the brightest directional lights, or null.
inline const Light* SunOf(const Scene& scene) {
  const Light* sun = nullptr;
  float brightest = 0;
  for (const Light& light : scene.lights) {
    const float lux = RemoraLuminance(light.color * light.intensity);
    if (light.type != LightType::kDirectional || lux <= brightest) continue;
    sun = &light;
    brightest = lux;
  }
  return sun;
}

// `sun` may be null.
inline SkyConditions ConditionsOf(const Atmosphere& atmosphere, const Light* sun) {
  SkyConditions conditions{atmosphere.haze, atmosphere.ground_albedo};
  if (sun != nullptr) {
    conditions.towards_sun = -sun->direction;
    conditions.sun_lux = sun->color * sun->intensity;
  }
  return conditions;
}

}  // namespace remora
