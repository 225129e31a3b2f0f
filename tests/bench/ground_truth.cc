#include "tests/bench/ground_truth.h"

#include <cstdlib>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "kernels/core/sampling.h"
#include "server/scene/load.h"

namespace remora::test {
namespace {

constexpr int kViewPixels = 2000;

}  // namespace

ViewTruth SpotsAt(const Scene& scene, const Camera& camera, std::span<const ivec2> pixels) {
  const float half_height = std::tan(camera.vertical_fov_rad / 2);
  const vec3 right = normalize(cross(camera.forward, camera.up));
  const vec3 up = cross(right, camera.forward);
  std::vector<SubmittedRay> rays;
  for (const ivec2 pixel : pixels) {
    const vec2 at = (2.0f * (vec2(pixel) + 0.5f) - vec2(kViewSize)) * (half_height / kViewSize.y);
    rays.push_back({camera.position_m, normalize(camera.forward + at.x * right - at.y * up)});
  }
  WorldOptions options;
  options.cells = 1024;
  const auto landings = World::Create(scene, options).value()->Cast(rays).value();
  ViewTruth view;
  for (size_t i = 0; i < pixels.size(); ++i) {
    if (!landings[i]) continue;
    Spot spot = *landings[i];
    spot.footprint_m =
        RemoraFootprintAt(static_cast<float>(length(spot.position_m - camera.position_m)));
    view.pixels.push_back(pixels[i]);
    view.spots.push_back(spot);
  }
  return view;
}

ViewTruth TraceView(const Scene& scene, const Camera& camera, std::string_view name,
                    uint32_t paths) {
  Random random(1);
  std::vector<ivec2> pixels(kViewPixels);
  for (ivec2& pixel : pixels) pixel = random.Next2() * vec2(kViewSize);
  ViewTruth view = SpotsAt(scene, camera, pixels);
  const char* folder = std::getenv("REMORA_TRUTH");
  const std::string path =
      folder == nullptr ? "" : absl::StrCat(folder, "/", std::string(name), "-", paths, ".txt");
  std::ifstream kept(path);
  for (vec3 lux; kept >> lux.x >> lux.y >> lux.z;) view.lux.push_back(lux);
  if (view.lux.size() == view.spots.size()) return view;

  view.lux = TraceTruth(scene, view.spots, paths);
  std::ofstream keep(path);
  for (const vec3 lux : view.lux) keep << lux.x << ' ' << lux.y << ' ' << lux.z << '\n';
  return view;
}

Scene LoadReferenceScene(const std::filesystem::path& path) {
  const std::string name = path.stem();
  SceneOptions options;
  options.sky_nits =
      name == "sponza" || name == "breakfast_room" ? vec3(4000, 5000, 7000) : vec3(0);
  return LoadScene(path, options).value().scene;
}

}  // namespace remora::test
