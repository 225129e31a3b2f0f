#include "client/preview/sky_painter.h"

#include "client/conversions.h"
#include "client/preview/graphics.h"

namespace remora::preview {
namespace {

// More take longer whenever the sun moves, and fewer blur the horizon.
constexpr int kPaintedSkyRows = 256;

}  // namespace

absl::Status SkyPainter::Paint(RenderScene& scene) {
  RemoraScene description = *scene.description;
  if (description.physical_sky.on == 0) return absl::OkStatus();
  description.sky.radiance_nits = {1, 1, 1};  // The renderer has that factor.
  REMORA_PREVIEW_TRY(ToAbsl(model_.Update(description)));

  const RemoraDaylight light = model_.daylight();
  const std::array<vec3, 4> conditions{ToGlm(light.sun_direction), ToGlm(light.skylight_lux),
                                       ToGlm(description.physical_sky.ground_albedo),
                                       vec3(description.physical_sky.haze)};
  if (std::exchange(painted_for_, conditions) != conditions) {
    auto image = std::make_shared<FloatImage>(FloatImage{{2 * kPaintedSkyRows, kPaintedSkyRows}});
    std::vector<float> rgb(size_t{3} * image->size.x * image->size.y);
    REMORA_PREVIEW_TRY(ToAbsl(model_.Draw(image->size.x, image->size.y, rgb)));
    image->texels.reserve(rgb.size() / 3);
    for (size_t i = 0; i < rgb.size(); i += 3) {
      image->texels.emplace_back(rgb[i], rgb[i + 1], rgb[i + 2], 1);
    }
    panorama_ = std::move(image);
  }
  scene.panorama = panorama_;
  scene.panorama_rotation_rad = 0;
  return absl::OkStatus();
}

}  // namespace remora::preview
