// What the calls that do not block cost a game's thread.
#include <cmath>

#include "tests/bench/harness.h"
#include "tests/client/mirror/harness.h"

namespace remora::test {
namespace {

// Moves 1,000 nodes in Sponza at 60 frames a second, with a view open. The baseline is the blocking
// Apply of the same transforms.
void QueueTransforms(Figures& figures) {
  constexpr int kNodes = 1000;
  constexpr int kFrames = 600;
  constexpr int kBaselineFrames = 60;
  const Camera camera = CameraOf({"sponza", "CameraMain"});
  const auto server = ServeSceneNamed("sponza");
  Client client = Must(Client::Open({.address = server->address().c_str()}));
  Must(client.SetView({.position_m = ToPublic(camera.position_m)}));

  constexpr float kCorners[] = {0, 0, 0, 0, 0, 0.1f, 0.1f, 0, 0};
  constexpr uint32_t kIndices[] = {0, 1, 2};
  const RemoraMeshPart leaf{
      {.vertex_count = 3, .positions_m = kCorners, .index_count = 3, .indices = kIndices}, 1};
  const RemoraEdit mesh{
      .kind = kRemoraAddMesh, .new_name = "Leaf", .parts = &leaf, .part_count = 1};
  Must(client.Apply({&mesh, 1}, {}, kHangTimeoutS));
  std::vector<RemoraEdit> edits(
      kNodes, {.kind = kRemoraAddNode, .fields = kRemoraFieldMesh, .node = {.mesh_name = "Leaf"}});
  std::vector<uint32_t> ids(kNodes);
  Must(client.Apply(edits, ids, kHangTimeoutS));

  std::vector<RemoraTransform> transforms(kNodes);
  const auto blow = [&](int frame) {
    for (int i = 0; i < kNodes; ++i) {
      const double turn = i + frame / 60.0;
      transforms[i] = {.node = ids[i],
                       .translation_m = {0.016 * i - 8, 2 + std::sin(turn), std::cos(turn)},
                       .rotation = {.y = std::sin(turn), .w = std::cos(turn)}};
      edits[i] = {.kind = kRemoraSetNode,
                  .id = ids[i],
                  .fields = kRemoraFieldTranslation | kRemoraFieldRotation,
                  .node = {transforms[i].translation_m, transforms[i].rotation}};
    }
  };
  const auto time_frames = [&](int frames, const auto& call) {
    std::vector<double> times_ms;
    const Stopwatch clock;
    for (int frame = 0; frame < frames; ++frame) {
      clock.SleepUntil(frame / 60.0);
      blow(frame);
      const Stopwatch one;
      call();
      times_ms.push_back(1000 * one.seconds());
    }
    return times_ms;
  };

  const std::vector<double> queue_ms =
      time_frames(kFrames, [&] { Must(client.SetTransforms(transforms)); });
  Must(client.Flush(kHangTimeoutS));
  Must(client.TakeEditError());
  const std::vector<double> apply_ms =
      time_frames(kBaselineFrames, [&] { Must(client.Apply(edits, {}, kHangTimeoutS)); });
  figures.counters["median_ms"] = Percentile(queue_ms, 0.5);
  figures.counters["p99_ms"] = Percentile(queue_ms, 0.99);
  figures.counters["max_ms"] = Percentile(queue_ms, 1);
  figures.counters["baseline_apply_median_ms"] = Percentile(apply_ms, 0.5);
}

const bool kQueueBenchmarks = Measure("Client/QueueTransforms", QueueTransforms);

}  // namespace
}  // namespace remora::test
