#include "client/preview/still.h"

#include "client/conversions.h"
#include "client/preview/image_file.h"

namespace remora::preview {

RemoraView ViewOf(const Camera& camera, float resolution_scale, vec3 velocity_m_s) {
  return {.position_m = ToPublic(camera.position_m),
          .forward = ToPublic(vec3(camera.forward)),
          .velocity_m_s = ToPublic(velocity_m_s),
          .resolution_scale = resolution_scale};
}

absl::StatusOr<double> SaveStill(Renderer& renderer, Shot shot, int samples, float cell_size_m,
                                 const std::filesystem::path& path) {
  ImageFormat format{};
  REMORA_GET(format, FormatFor(path));
  shot.physical = format == ImageFormat::kExr;
  REMORA_PREVIEW_TRY(renderer.DrawStill(shot, samples));
  FloatImage light;
  REMORA_GET(light, renderer.ReadLight());
  if (shot.physical) {
    REMORA_PREVIEW_TRY(WriteExr(path, light));
  } else {
    Bitmap bitmap;
    REMORA_GET(bitmap, renderer.ReadDisplay());
    if (const auto legend = LegendOf(shot.appearance, cell_size_m)) PaintLegend(*legend, bitmap);
    REMORA_PREVIEW_TRY(WritePng(path, bitmap));
  }
  double missed = 0;
  for (const vec4& texel : light.texels) missed += texel.a;
  return missed / static_cast<double>(light.texels.size());
}

}  // namespace remora::preview
