// A G-buffer, for benchmarks that time a shader over a whole picture.
#pragma once

#include <glm/gtc/packing.hpp>

#include "client/preview/scene_loader.h"
#include "client/preview/still.h"
#include "tests/client/mirror/harness.h"

namespace remora::test {

inline constexpr ivec2 kFullHd{1920, 1080};

// As in client_shade.comp and reflection_shade.comp.
struct ShadedSurface {
  vec3 position_m;
  uint32_t normal;
};

// What each pixel of a camera shows, relative to the camera.
inline std::vector<ShadedSurface> RasteriseSurfaces(
    const gpu::Gpu& gpu, Client& client, const std::shared_ptr<const preview::RenderScene>& stage,
    const preview::Camera& camera) {
  const auto renderer = Must(preview::Renderer::Create(gpu, client));
  Must(renderer->SetScene(stage));
  Must(renderer->Resize(kFullHd));
  Must(renderer->Draw({.camera = camera}));
  std::vector<ShadedSurface> surfaces;
  for (const preview::SurfacePoint& point : Must(renderer->ReadSurfaces()).texels) {
    surfaces.push_back(
        {vec3(point.position_m - camera.position_m), glm::packSnorm4x8(vec4(point.normal, 0))});
  }
  return surfaces;
}

}  // namespace remora::test
