// A path-traced picture, with no cache. The surfaces that the camera sees have glTF's materials,
// and the light that arrives at them has bounced as the cache's does.
#pragma once

#include "kernels/scene/gloss.h"
#include "kernels/transport/brdf.h"
#include "kernels/transport/path.h"

namespace remora {

// Pixel (x, y) looks along corner + x * right + y * down.
struct Pinhole {
  vec3 position;
  vec3 corner;
  vec3 right;
  vec3 down;
  uint32_t width;
};

// A receiver whose bounce rays follow a BRDF.
struct ShadedPoint : Receiver {
  Brdf brdf;

  [[nodiscard]] REMORA_FN float BounceDensity(vec3 direction) const {
    return brdf.Density(direction);
  }
};

// An item is one path.
struct TracePixels {
  SceneView scene;
  const GlossView* glosses;  // By material.
  Pinhole camera;
  bool is_matte;
  uint32_t first_pixel;  // They count along the rows.
  uint32_t pixels;
  uint32_t paths;  // For each.
  uint32_t pass;
  // Adds to:
  vec4* nits;  // The mean of each pixel from the first on.
  uint64_t* ray_count;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return pixels * paths; }

  template <typename Tracer>
  REMORA_FN void Run(Tracer& tracer, uint32_t item) const {
    const uint32_t pixel = first_pixel + item / paths;
    const uint32_t seed = Hash(pixel, paths);
    const uint32_t number = pass * paths + item % paths;
    const uint32_t row = pixel / camera.width;
    const vec2 at = vec2(pixel % camera.width, row) + Sobol(number, seed);
    const vec3 direction = normalize(camera.corner + at.x * camera.right + at.y * camera.down);
    // In another order, so that the bounce does not follow the place within the pixel.
    const uint32_t shuffled = ReverseBits(ScrambleUpwards(ReverseBits(number), Hash(seed, 2)));
    Random random(Hash(Hash(seed, pass), item % paths));
    const vec3 seen = Look(tracer, {camera.position, kFar, direction, false},
                           Sobol(shuffled, Hash(seed, 3)), random);
    const vec3 finite = RemoraLuminance(seen) < kMostSampleLux ? seen : Saturate(seen);
    AtomicAdd(nits[item / paths], vec4(finite / static_cast<float>(paths), 0));
  }

 private:
  // A mirror image stays this far above the triangle's plane, as a cosine. Smaller leaves black
  // specks where a shading normal leans away; larger bends the reflections at grazing angles.
  static constexpr float kLeastMirrorCosine = 0.005f;

  // No sample of a light competes with the camera's rays.
  struct Eye : Receiver {
    [[nodiscard]] REMORA_FN static float BounceDensity(vec3 /*direction*/) { return kFar; }
  };

  // The radiance that comes against a camera's ray.
  template <typename Tracer>
  REMORA_FN vec3 Look(Tracer& tracer, const Ray& ray, vec2 u, Random& random) const {
    const Hit hit = tracer.Trace(ray);
    const vec3 emitted = Emitted(Eye{{ray.origin, vec3(0)}}, ray, hit);
    return hit.Tint() * (hit ? emitted + Reflected(tracer, ray, hit, u, random) : emitted);
  }

  template <typename Tracer>
  REMORA_FN vec3 Reflected(Tracer& tracer, const Ray& ray, const Hit& hit, vec2 u,
                           Random& random) const {
    const ShadedPoint at = Shade(ray, hit);
    const vec3 direct = Direct(tracer, at, random);
    const Ray bounce = LightRay(at.position, at.brdf.Sample(random.Next(), u));
    const vec3 reflected = at.brdf.Reflect(bounce.direction);
    if (!(at.Cosine(bounce.direction) * MaxComponent(reflected) > 0)) return direct;
    const Hit next = tracer.Trace(bounce);
    vec3 arriving = Emitted(at, bounce, next);
    if (next) arriving += Bounced(tracer, bounce, next, random);
    return direct + arriving * next.Tint() * reflected / at.BounceDensity(bounce.direction);
  }

  template <typename From>
  [[nodiscard]] REMORA_FN vec3 Emitted(const From& from, const Ray& ray, const Hit& hit) const {
    if (!hit) return scene.lights.sky.Meet(from, ray.direction);
    return scene.lights.emitters.Meet(scene.surfaces, from, ray.direction, hit);
  }

  [[nodiscard]] REMORA_FN ShadedPoint Shade(const Ray& ray, const Hit& hit) const {
    const SurfaceView& surfaces = scene.surfaces;
    const Facet& facet = surfaces.FacetOf(hit);
    const GlossView& gloss = glosses[facet.material];
    const SurfacePoint landing = Land(surfaces, ray, hit);
    const Receiver at{landing.position, landing.normal};
    const vec3 color(surfaces.BaseColor(facet, hit.barycentric));
    const vec2 uv = Interpolate(facet.uv[0], facet.uv[1], facet.uv[2], hit.barycentric);
    vec3 normal = gloss.ShadingNormal(surfaces, hit, uv) * (landing.is_front ? 1.0f : -1.0f);
    if (is_matte) return {at, Brdf::Matte(color, normal)};

    const vec3 mirrored = ray.direction - 2 * dot(normal, ray.direction) * normal;
    const float shortfall = kLeastMirrorCosine - dot(mirrored, at.normal);
    if (shortfall > 0 || dot(normal, ray.direction) >= 0) {
      normal = normalize(normalize(mirrored + at.normal * fmaxf(shortfall, 0)) - ray.direction);
    }
    const vec3 factors = gloss.metallic_roughness.Read(uv);
    return {at, Brdf::Glossy(color, gloss.metallic * factors.z, gloss.roughness * factors.y, normal,
                             -ray.direction)};
  }

  // The radiance that a point reflects of one sample of each kind of light.
  template <typename Tracer>
  REMORA_FN vec3 Direct(Tracer& tracer, const ShadedPoint& at, Random& random) const {
    const LightsView& lights = scene.lights;
    const LightSample samples[] = {lights.live.SampleSun(at, random),
                                   lights.live.SampleLamp(at, random),
                                   lights.baked.SampleSun(at, random),
                                   lights.baked.SampleLamp(at, random),
                                   lights.emitters.Sample(scene.surfaces, at, random),
                                   lights.sky.Sample(at, random)};
    vec3 sum(0);
    for (const LightSample& light : samples) {
      const float cosine = at.Cosine(light.direction);
      const vec3 reflected = light.irradiance * at.brdf.Reflect(light.direction);
      if (!(cosine > 0 && MaxComponent(reflected) > 0)) continue;
      const Ray ray{at.position, light.distance, light.direction, true, light.target};
      const Hit hit = tracer.Trace(ray);
      if (IsLit(scene.surfaces, ray, hit)) sum += reflected * hit.Tint() / cosine;
    }
    return sum;
  }

  // The radiance that a Lambertian surface sends back along a ray.
  template <typename Tracer>
  REMORA_FN vec3 Bounced(Tracer& tracer, const Ray& ray, const Hit& hit, Random& random) const {
    const SurfaceView& surfaces = scene.surfaces;
    const vec3 albedo =
        min(vec3(surfaces.BaseColor(surfaces.FacetOf(hit), hit.barycentric)), kMaxAlbedo);
    if (!(MaxComponent(albedo) > 0)) return vec3(0);
    const SurfacePoint landing = Land(surfaces, ray, hit);
    const vec2 u = random.Next2();
    Path path({landing.position, landing.normal}, {u, 1}, {kRemoraLevels, false}, random.Bits());
    path.IncludeLiveLights();
    for (Ray next{}; path.NextRay(scene, next);) {
      if (path.Receive(scene, next, tracer.Trace(next))) path.EndIfShutIn();
    }
    return albedo * vec3(path.Result().color_square) / kPi;
  }
};

}  // namespace remora
