// What a player sees after joining a real server process with an empty cache.

#include "client/preview/image_file.h"
#include "server/scene/built_in.h"
#include "tests/bench/player.h"
#include "tests/bench/view_points.h"

namespace remora::test {
namespace {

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
}

// The first list's light on the left and the second's on the right, at the same exposure.
preview::Bitmap PaintSideBySide(std::span<const ivec2> pixels, int step, std::span<const vec3> left,
                                std::span<const vec3> right) {
  std::vector<double> levels;
  for (const vec3 lux : right) levels.push_back(lux.g);
  const auto grey_lux = static_cast<float>(Percentile(levels, 0.5));
  const auto shown = [&](vec3 lux) {
    return glm::u8vec4(255.0f * pow(lux / (lux + 2 * grey_lux), vec3(1 / 2.2f)), 255);
  };
  const ivec2 size = kViewSize / step;
  preview::Bitmap both{{2 * size.x, size.y}, {size_t{2} * size.x * size.y, glm::u8vec4(255)}};
  for (size_t i = 0; i < pixels.size(); ++i) {
    const ivec2 at = pixels[i] / step;
    both.at(at.x, at.y) = shown(left[i]);
    both.at(at.x + size.x, at.y) = shown(right[i]);
  }
  return both;
}

// Writes side-by-side.png: every third pixel of the built-in scene's irradiance, as a player has it
// after 2 s, and path-traced. Much of the error is the noise of so few paths.
void SideBySide(Figures& figures) {
  constexpr int kStep = 3;
  const Scene scene = BuiltInScene();
  const ViewPoints view = PointsInView(scene, scene.cameras[0], PixelGrid(kStep));
  const Truth truth = TracePoints(scene, view.points, OnGpu() ? 8192 : 32);

  const auto server =
      ServerProcess::Start({"--cells", "4194304", "--backend", BestBackendName()}).value();
  Player player(server->address());
  const Stopwatch joined;
  player.Look(ViewerAt(scene.cameras[0]));
  const Reading ours = player.ReadAt(joined, 2, truth.points);
  Report(figures, "", ours, truth);
  const absl::Status written = preview::WritePng(
      "side-by-side.png", PaintSideBySide(view.pixels, kStep, ours.lux, truth.lux));
  if (!written.ok()) throw absl::BadStatusOrAccess(written);
}

const bool kViewBenchmarks =
    MeasureEachCamera("View/Joining", Joining) && Measure("View/SideBySide", SideBySide);

}  // namespace
}  // namespace remora::test
