// How much of a picture misses the cache when the server has a simpler scene than the client draws.

#include <meshoptimizer.h>

#include "server/scene/hierarchy.h"
#include "tests/bench/player.h"
#include "tests/bench/view_points.h"
#include "tests/support/stream_client.h"
#include "tests/support/write_glb.h"

namespace remora::test {
namespace {

constexpr uint64_t kRaysToExplore = 50'000'000;  // Rays and not seconds, so a CPU can run it.
constexpr double kDeliveryS = 1;                 // For what those rays have found to arrive.
constexpr int kMissGridStep = 4;                 // One pixel that misses is then 0.001% of them.

// Gives up triangles until `share` of them is left, or the surface would move by more than `error`
// in the mesh's units.
void Simplify(Primitive& part, double share, float error) {
  std::vector<uint32_t>& indices = part.indices;
  const float* positions = &part.positions[0].x;
  const size_t vertices = part.positions.size();
  // Seams in the texture would pin their edges.
  meshopt_generateShadowIndexBuffer(indices.data(), indices.data(), indices.size(), positions,
                                    vertices, sizeof(vec3), sizeof(vec3));
  const auto triangles = static_cast<size_t>(share * static_cast<double>(indices.size()) / 3);
  const size_t target = 3 * std::max<size_t>(triangles, 12);
  if (indices.size() <= target) return;
  error = std::min(error / meshopt_simplifyScale(positions, vertices, sizeof(vec3)), 1.0f);
  indices.resize(meshopt_simplify(indices.data(), indices.data(), indices.size(), positions,
                                  vertices, sizeof(vec3), target, error, 0, nullptr));
  if (indices.size() <= target) return;  // Else it may have loose pieces, such as leaves.
  std::vector<uint32_t> fewer(indices.size());
  fewer.resize(meshopt_simplifySloppy(fewer.data(), indices.data(), indices.size(), positions,
                                      vertices, sizeof(vec3), target, error, nullptr));
  if (!fewer.empty()) indices = fewer;
}

Scene Simplified(Scene scene, double share, float error) {
  for (size_t i = 0; i < scene.meshes.size(); ++i) {
    Mesh mesh = *scene.meshes[i];
    for (Primitive& part : mesh.primitives) Simplify(part, share, error);
    std::erase_if(mesh.primitives, [](const Primitive& part) { return part.indices.empty(); });
    scene.meshes.Mutable(i) = std::make_shared<const Mesh>(std::move(mesh));
  }
  Place(scene);
  return scene;
}

// A tenth of the triangles, at the least error that all parts share: plain walls keep their shape.
Scene TenthOverall(const Scene& full) {
  Scene simple = full;
  float error = 0.001f;
  while (CountTriangles(simple) * 10 > CountTriangles(full) && error < 10) {
    simple = Simplified(full, 0, error);
    error *= 1.1f;
  }
  return simple;
}

// A tenth of each part, however far that moves it: plain walls fold up.
Scene TenthOfEachPart(const Scene& full) { return Simplified(full, 0.1, INFINITY); }

// At the worst of the drawn scene's cameras. The client submits no rays for its misses.
double WorstMissesPct(const Scene& drawn, const ServerProcess& server) {
  const StreamClient watcher(server.address());
  double worst = 0;
  for (const Camera& camera : drawn.cameras) {
    const ViewPoints view = PointsInView(drawn, camera, PixelGrid(kMissGridStep));
    Player player(server.address());
    const uint64_t until = watcher.ServerStats().rays() + kRaysToExplore;
    player.Look(ViewerAt(camera));
    while (watcher.ServerStats().rays() < until && player.state().settled == 0) {
      Stopwatch().SleepUntil(0.2);
    }
    player.Settle(kDeliveryS);
    worst = std::max(worst, player.Read(view.points).misses_pct);
  }
  return worst;
}

// The baseline is served the full scene, and is measured once a run.
void SimplifiedScene(Figures& figures, Scene (*simplify)(const Scene&)) {
  const std::string name = "sponza";
  const Scene& full = SceneNamed(name);
  static const double baseline_pct = WorstMissesPct(full, *ServeSceneNamed(name));
  figures.counters["baseline_misses_pct"] = baseline_pct;
  const Scene simple = simplify(full);
  figures.counters["triangles_pct"] =
      100 * static_cast<double>(CountTriangles(simple)) / static_cast<double>(CountTriangles(full));
  const TemporaryFolder folder;
  figures.counters["misses_pct"] =
      WorstMissesPct(full, *Serve(WriteGlb(simple, folder / "simple.glb"), full.sky.radiance_nits));
}

const bool kSimplifiedBenchmarks =
    Measure("View/Simplified/Overall",
            [](Figures& figures) { SimplifiedScene(figures, TenthOverall); }) &&
    Measure("View/Simplified/EachPart",
            [](Figures& figures) { SimplifiedScene(figures, TenthOfEachPart); });

}  // namespace
}  // namespace remora::test
