// The sky behind the scene.
struct Sky {
  vec3 nits;       // A factor on the image.
  bool physical;   // The image is a SceneDaylight's table, and else a panorama.
  float rotation;  // It takes the sun, or the panorama's middle, to the azimuth of -z.
};
uniform Sky sky;
uniform sampler2D sky_image;

vec2 PlaceInTable(float azimuth, float elevation) {
  vec2 size = vec2(textureSize(sky_image, 0));
  vec2 share = vec2(abs(sin(azimuth / 2.0)), sqrt(abs(elevation) / (kPi / 2.0)));
  vec2 texel = elevation < 0.0 ? vec2(0.0, size.y - 1.0) : share * (size - vec2(1.0, 2.0));
  return (texel + 0.5) / size;
}

vec3 SkyAlong(vec3 d) {
  float azimuth = atan(d.x, -d.z + 1e-20) + sky.rotation;
  float elevation = asin(clamp(d.y, -1.0, 1.0));
  vec2 place = sky.physical ? PlaceInTable(azimuth, elevation)
                            : 0.5 + vec2(azimuth / 2.0, -elevation) / kPi;
  return sky.nits * textureLod(sky_image, place, 0.0).rgb;
}
