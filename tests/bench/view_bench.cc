// What a client sees: 1080p pictures from its Vulkan table, fed by a real server process.

#include <meshoptimizer.h>

#include "client/preview/image_file.h"
#include "client/preview/scene_loader.h"
#include "client/preview/still.h"
#include "server/scene/built_in.h"
#include "server/scene/hierarchy.h"
#include "tests/bench/ground_truth.h"
#include "tests/bench/harness.h"
#include "tests/client/mirror/harness.h"
#include "tests/support/stream_client.h"
#include "tests/support/write_glb.h"

namespace remora::test {
namespace {

using StagePointer = std::shared_ptr<const preview::RenderScene>;

StagePointer StageOf(const ServerProcess& server) {
  const Client client = Must(Client::Open({.address = server.address().c_str()}));
  return Must(preview::LoadRenderScene(client, 60));
}

// The truth is for the triangles' own normals.
StagePointer Faceted(const preview::RenderScene& smooth) {
  auto stage = std::make_shared<preview::RenderScene>(smooth);
  for (preview::Instance& instance : stage->instances) {
    auto geometry = std::make_shared<preview::Geometry>(*instance.geometry);
    for (preview::Vertex& vertex : geometry->vertices) vertex.normal = vec3(0);
    instance.geometry = geometry;
  }
  return stage;
}

// A connected client that is ready to draw, and has asked for nothing yet.
class Spectator {
 public:
  Spectator(const ServerProcess& server, const StagePointer& stage, const std::string& camera)
      : client_(Must(Client::Open({.address = server.address().c_str()}))),
        renderer_(Must(preview::Renderer::Create(*gpu_, client_))),
        shot_{.camera = Must(preview::FindCamera(stage->cameras, camera)),
              .appearance = {.view = preview::ViewMode::kIrradiance},
              .physical = true} {
    Must(renderer_->SetScene(stage));
    Must(renderer_->Resize(kViewSize));
    Must(renderer_->Draw(shot_));
  }

  void Join() {
    joined_ = {};
    Must(client_.SetView(preview::ViewOf(shot_.camera)));
  }

  // With the cells that had arrived that long after joining. Alpha is 1 for a miss.
  preview::FloatImage DrawAt(double seconds) {
    joined_.SleepUntil(seconds);
    Must(renderer_->TakeLight());
    Must(renderer_->Draw(shot_));
    return Must(renderer_->ReadLight());
  }

 private:
  std::unique_ptr<gpu::Gpu> gpu_ = Must(gpu::Gpu::Create(preview::Renderer::GpuNeeds()));
  Client client_;
  std::unique_ptr<preview::Renderer> renderer_;
  preview::Shot shot_;
  Stopwatch joined_;
};

double ErrorPct(const preview::FloatImage& picture, const ViewTruth& truth) {
  std::vector<vec3> lux;
  for (const ivec2 pixel : truth.pixels) {
    lux.emplace_back(picture.texels[pixel.y * kViewSize.x + pixel.x]);
  }
  return Compare(lux, truth.lux).median;
}

double MissesPct(const preview::FloatImage& picture) {
  double missed = 0;
  for (const vec4& texel : picture.texels) missed += texel.a;
  return 100 * missed / static_cast<double>(picture.texels.size());
}

// The baseline is the error of plain path tracing at each pixel, with 4,096 paths.
void Joining(benchmark::State& state, const Shot& shot) {
  const Scene& scene = SceneNamed(shot.scene);
  const ViewTruth truth = TraceView(scene, CameraOf(shot), shot.name());
  state.counters["baseline_4096_paths_pct"] =
      Compare(TraceTruth(scene, truth.spots, 4096), truth.lux).median;
  const auto server = Serve(PathOfScene(shot.scene));
  Spectator spectator(*server, Faceted(*StageOf(*server)), shot.camera);
  spectator.Join();
  const preview::FloatImage early = spectator.DrawAt(0.25);
  const preview::FloatImage late = spectator.DrawAt(2);
  state.counters["error_250ms_pct"] = ErrorPct(early, truth);
  state.counters["error_2s_pct"] = ErrorPct(late, truth);
  state.counters["misses_250ms_pct"] = MissesPct(early);
  state.counters["misses_2s_pct"] = MissesPct(late);
}

// Writes side-by-side.png: every third pixel of the built-in scene's irradiance, as a client has it
// after 2 s, and path-traced.
void SideBySide(benchmark::State& state) {
  constexpr int kStep = 3;
  constexpr ivec2 kSize(kViewSize.x / kStep, kViewSize.y / kStep);
  const Scene scene = BuiltInScene();
  std::vector<ivec2> pixels(size_t{kSize.x} * kSize.y);
  for (int i = 0; ivec2 & pixel : pixels) {
    pixel = ivec2(i % kSize.x, i / kSize.x) * kStep;
    ++i;
  }
  ViewTruth truth = SpotsAt(scene, scene.cameras[0], pixels);
  truth.lux = TraceTruth(scene, truth.spots, BestBackend() == Backend::kCuda ? 8192 : 32);

  const auto server =
      ServerProcess::Start({"--cells", "4194304", "--backend", BestBackendName()}).value();
  Spectator spectator(*server, Faceted(*StageOf(*server)), scene.cameras[0].name);
  spectator.Join();
  const preview::FloatImage ours = spectator.DrawAt(2);
  state.counters["difference_pct"] = ErrorPct(ours, truth);

  std::vector<double> levels;
  for (const vec3 lux : truth.lux) levels.push_back(lux.g);
  const auto grey_lux = static_cast<float>(Percentile(levels, 0.5));
  const auto shown = [&](vec3 lux) {
    return glm::u8vec4(255.0f * pow(lux / (lux + 2 * grey_lux), vec3(1 / 2.2f)), 255);
  };
  preview::Bitmap both{{2 * kSize.x, kSize.y}, {2 * pixels.size(), glm::u8vec4(255)}};
  for (size_t i = 0; i < truth.pixels.size(); ++i) {
    const ivec2 at = truth.pixels[i];
    both.at(at.x / kStep, at.y / kStep) = shown(ours.at(at.x, at.y));
    both.at(at.x / kStep + kSize.x, at.y / kStep) = shown(truth.lux[i]);
  }
  Must(preview::WritePng("side-by-side.png", both));
}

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
  for (std::shared_ptr<const Mesh>& shared : scene.meshes) {
    Mesh mesh = *shared;
    for (Primitive& part : mesh.primitives) Simplify(part, share, error);
    std::erase_if(mesh.primitives, [](const Primitive& part) { return part.indices.empty(); });
    shared = std::make_shared<const Mesh>(std::move(mesh));
  }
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

// The client submits no rays for its misses. The baseline is served the full scene.
template <Scene (*kSimplify)(const Scene&)>
void SimplifiedScene(benchmark::State& state) {
  constexpr uint64_t kRaysToExplore = 50'000'000;  // Rays and not seconds, so a CPU can run it.
  const Scene& full = SceneNamed("sponza");
  const Scene simple = kSimplify(full);
  state.counters["triangles_pct"] =
      100 * static_cast<double>(CountTriangles(simple)) / static_cast<double>(CountTriangles(full));
  const TemporaryFolder folder;
  const auto full_server = Serve(PathOfScene("sponza"));
  const auto simple_server = Serve(WriteGlb(simple, folder / "simple.glb"));
  const StagePointer stage = StageOf(*full_server);
  for (const ServerProcess* server : {full_server.get(), simple_server.get()}) {
    double worst = 0;
    for (const Camera& camera : full.cameras) {
      Spectator spectator(*server, stage, camera.name);
      const StreamClient watcher(server->address());
      const uint64_t until = watcher.ServerStats().rays() + kRaysToExplore;
      spectator.Join();
      while (watcher.ServerStats().rays() < until) Stopwatch().SleepUntil(0.2);
      Stopwatch().SleepUntil(1);
      worst = std::max(worst, MissesPct(spectator.DrawAt(0)));
    }
    state.counters[server == full_server.get() ? "baseline_misses_pct" : "misses_pct"] = worst;
  }
}

const bool kViewBenchmarks =
    MeasureEachCamera("View/Joining", Joining) &&
    Measure("View/Simplified/Overall", SimplifiedScene<TenthOverall>) &&
    Measure("View/Simplified/EachPart", SimplifiedScene<TenthOfEachPart>) &&
    Measure("View/SideBySide", SideBySide);

}  // namespace
}  // namespace remora::test
