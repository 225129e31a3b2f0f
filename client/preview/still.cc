#include "client/preview/still.h"

#include "client/conversions.h"

namespace remora::preview {

RemoraView ViewOf(const Camera& camera, float resolution_scale, vec3 velocity_m_s) {
  return {.position_m = ToPublic(camera.position_m),
          .forward = ToPublic(vec3(camera.forward)),
          .velocity_m_s = ToPublic(velocity_m_s),
          .resolution_scale = resolution_scale};
}

absl::StatusOr<Still> TakeStill(Renderer& renderer, Shot shot, int samples, float cell_size_m,
                                ImageFormat format) {
  shot.physical = format == ImageFormat::kExr;
  REMORA_PREVIEW_TRY(renderer.DrawStill(shot, samples));
  FloatImage light;
  REMORA_GET(light, renderer.ReadLight());
  double missed = 0;
  for (const vec4& texel : light.texels) missed += texel.a;
  missed /= static_cast<double>(light.texels.size());
  if (shot.physical) return Still{std::move(light), missed};

  Bitmap bitmap;
  REMORA_GET(bitmap, renderer.ReadDisplay());
  if (const auto legend = LegendOf(shot.appearance, cell_size_m)) PaintLegend(*legend, bitmap);
  return Still{std::move(bitmap), missed};
}

absl::Status WriteStill(const Still& still, const std::filesystem::path& path) {
  if (const Bitmap* bitmap = std::get_if<Bitmap>(&still.image)) return WritePng(path, *bitmap);
  return WriteExr(path, std::get<FloatImage>(still.image));
}

absl::StatusOr<double> SaveStill(Renderer& renderer, const Shot& shot, int samples,
                                 float cell_size_m, const std::filesystem::path& path) {
  ImageFormat format{};
  REMORA_GET(format, FormatFor(path));
  const absl::StatusOr<Still> still = TakeStill(renderer, shot, samples, cell_size_m, format);
  REMORA_PREVIEW_TRY(still.status());
  REMORA_PREVIEW_TRY(WriteStill(*still, path));
  return still->missed;
}

}  // namespace remora::preview
