// What a player sees after joining a real server process with an empty cache.

#include <cstdlib>
#include <filesystem>

#include "client/preview/image_file.h"
#include "server/scene/built_in.h"
#include "tests/bench/player.h"
#include "tests/bench/view_points.h"

namespace remora::test {
namespace {

// The irradiance of every `step`-th pixel, as a player has it and path-traced.
struct Comparison {
  int step;
  std::span<const ivec2> pixels;
  std::span<const vec3> ours;
  std::span<const vec3> truth;
};

// The two side by side, at the same exposure. A third panel may show their difference: red where
// the player has too much light and blue where too little, in full from a quarter of the truth.
void WritePicture(const std::filesystem::path& path, const Comparison& light,
                  bool with_difference) {
  std::vector<double> levels;
  for (const vec3 lux : light.truth) levels.push_back(lux.g);
  const auto grey_lux = static_cast<float>(Percentile(levels, 0.5));
  const auto exposed = [&](vec3 lux) { return pow(lux / (lux + 2 * grey_lux), vec3(1 / 2.2f)); };
  const ivec2 size = kViewSize / light.step;
  const int panels = with_difference ? 3 : 2;
  preview::Bitmap picture{{panels * size.x, size.y},
                          {static_cast<size_t>(panels) * size.x * size.y, glm::u8vec4(255)}};
  for (size_t i = 0; i < light.pixels.size(); ++i) {
    const float error = (light.ours[i].g - light.truth[i].g) / (light.truth[i].g + grey_lux / 100);
    const vec3 difference = mix(vec3(1), error > 0 ? vec3(1, 0, 0) : vec3(0, 0, 1),
                                std::min(4 * std::abs(error), 1.0f));
    const vec3 colors[] = {exposed(light.ours[i]), exposed(light.truth[i]), difference};
    const ivec2 at = light.pixels[i] / light.step;
    for (int panel = 0; panel < panels; ++panel) {
      picture.at(at.x + panel * size.x, at.y) = glm::u8vec4(255.0f * colors[panel], 255);
    }
  }
  const absl::Status written = preview::WritePng(path, picture);
  if (!written.ok()) throw absl::BadStatusOrAccess(written);
}

uint32_t PicturePaths() { return OnGpu() ? 8192 : 32; }

void PictureShot(Player& player, const Shot& shot, const std::filesystem::path& folder) {
  constexpr int kStep = 5;
  const ViewPoints view = PointsInView(SceneNamed(shot.scene), CameraOf(shot), PixelGrid(kStep));
  const Truth truth = TracePoints(SceneNamed(shot.scene), view.points, PicturePaths());
  std::filesystem::create_directories(folder);
  WritePicture(folder / (shot.name() + ".png"),
               {kStep, view.pixels, player.Read(truth.points).lux, truth.lux}, true);
}

// The baseline is plain path tracing at each pixel. The figures named "settled" are those of the
// last frame waited for, also if the counter `settled` is 0.
void Joining(Figures& figures, const Shot& shot) {
  const Scene& scene = SceneNamed(shot.scene);
  const Truth truth = TraceView(scene, CameraOf(shot));
  Report(figures, "baseline_4096_paths_",
         Compare(TracePoints(scene, truth.points, 4096).lux, truth.lux));

  const auto server = ServeSceneNamed(shot.scene);
  Player player(server->address());
  figures.label = TableReader::SharedGpu().device().properties.deviceName;
  const uint64_t frames = player.frames();
  const Stopwatch joined;
  player.Look(ViewerAt(CameraOf(shot)));
  Report(figures, "at_100ms_", player.ReadAt(joined, 0.1, truth.points), truth);
  Report(figures, "at_250ms_", player.ReadAt(joined, 0.25, truth.points), truth);
  Report(figures, "at_2s_", player.ReadAt(joined, 2, truth.points), truth);
  figures.counters["frames_per_s"] =
      static_cast<double>(player.frames() - frames) / joined.seconds();

  figures.counters["settled"] = player.Settle(kSettlingS) ? 1 : 0;
  figures.counters["settled_s"] = joined.seconds();
  figures.counters["settled_mb"] = static_cast<double>(player.state().bytes_received) / 1e6;
  Report(figures, "settled_", player.Read(truth.points), truth);
  if (const char* folder = std::getenv("REMORA_FILM")) PictureShot(player, shot, folder);
}

// Writes side-by-side.png: every third pixel of the built-in scene's irradiance, as a player has it
// after 2 s, and path-traced. Much of the error is the noise of so few paths.
void SideBySide(Figures& figures) {
  constexpr int kStep = 3;
  const Scene scene = BuiltInScene();
  const ViewPoints view = PointsInView(scene, scene.cameras[0], PixelGrid(kStep));
  const Truth truth = TracePoints(scene, view.points, PicturePaths());

  const auto server =
      ServerProcess::Start({"--cells", "4194304", "--backend", BestBackendName()}).value();
  Player player(server->address());
  const Stopwatch joined;
  player.Look(ViewerAt(scene.cameras[0]));
  const Reading ours = player.ReadAt(joined, 2, truth.points);
  Report(figures, "", ours, truth);
  WritePicture("side-by-side.png", {kStep, view.pixels, ours.lux, truth.lux}, false);
}

const bool kViewBenchmarks =
    MeasureEachCamera("View/Joining", Joining) && Measure("View/SideBySide", SideBySide);

}  // namespace
}  // namespace remora::test
