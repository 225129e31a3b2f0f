// What the client library costs an engine: GPU time, render-thread time and memory.
#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <random>
#include <thread>

#include "tests/bench/gpu_timer.h"
#include "tests/bench/surfaces.h"

namespace remora::test {
namespace {

constexpr uint32_t kShadeSpirv[] = {
#include "client_shade.comp.inc"
};
constexpr double kMebibyte = 1 << 20;

// The baseline reads and writes the same pixels with no look-up. With an empty table every pixel
// walks through all the filter's fall-backs.
void ClientSample1080p(Figures& figures) {
  const auto server = ServeSceneNamed("sponza");
  const auto gpu = Must(gpu::Gpu::Create(preview::Renderer::GpuNeeds()));
  figures.label = gpu->device().properties.deviceName;
  Client client = Must(Client::Open({.address = server->address().c_str()}));
  const auto stage = Must(preview::LoadRenderScene(client, 60));
  const preview::Camera camera = Must(preview::FindCamera(stage->cameras, "CameraMain"));
  Must(client.SetView(preview::ViewOf(camera)));
  const std::vector<ShadedSurface> surfaces = RasteriseSurfaces(*gpu, client, stage, camera);
  static_cast<void>(client.Wait(20));  // The finer cells come last.
  server->Stop();                      // The GPU is now the client's alone.

  Mirror mirror = Must(Mirror::Create(client, gpu->mirror_options()));
  constexpr VkBufferUsageFlags kUsage =
      VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
  const gpu::Buffer in = Must(gpu->Upload(std::as_bytes(std::span(surfaces)), kUsage));
  const gpu::Buffer out = Must(gpu::Buffer::Create(gpu->device(), surfaces.size() * sizeof(uvec2),
                                                   kUsage, gpu::Memory::kDevice));
  const gpu::Compute pass = Must(gpu::Compute::Create(
      gpu->device(), {.shaders = {kShadeSpirv}, .buffers = 3, .push_bytes = sizeof(uvec3)}));
  const auto shade_ms = [&](VkDescriptorBufferInfo table, bool use_cache) {
    pass.Write(0, {table, in.descriptor(), out.descriptor()});
    return MedianGpuMs(*gpu, [&](VkCommandBuffer commands) {
      const uvec3 push(kFullHd, use_cache);
      pass.Bind(commands, 0, 0, &push);
      vkCmdDispatch(commands, gpu::Groups(kFullHd.x, 8), gpu::Groups(kFullHd.y, 8), 1);
    });
  };
  MirrorTable empty = Must(MirrorTable::Create(gpu->device(), {kDefaultTableSlots, 1, 1}));
  Must(gpu->Run([&](VkCommandBuffer commands) { empty.Record(commands, {}); }));
  Must(CatchUp(*gpu, mirror, camera.position_m));

  figures.counters["baseline_ms"] = shade_ms(mirror.descriptor(), false);
  figures.counters["empty_table_ms"] = shade_ms(empty.descriptor(), true);
  figures.counters["sample_ms"] = shade_ms(mirror.descriptor(), true);
  const std::vector<uvec2> pixels = Download<uvec2>(*gpu, out.descriptor());
  const auto misses = std::ranges::count_if(pixels, [](uvec2 p) { return (p.y >> 16) != 0; });
  figures.counters["miss_percent"] = 100.0 * static_cast<double>(misses) / (kFullHd.x * kFullHd.y);
  figures.counters["cells"] = static_cast<double>(client.state().cells);
}

// Whole updates of the default table, barriers included. The baseline copies the same bytes.
void ClientApply100k(Figures& figures) {
  constexpr uint32_t kChanges = 100'000;
  const auto gpu = Must(gpu::Gpu::Create());
  figures.label = gpu->device().properties.deviceName;
  MirrorTable table =
      Must(MirrorTable::Create(gpu->device(), {kDefaultTableSlots, 2 * kDefaultTableSlots, 1}));
  std::mt19937 random(1);
  const std::vector<KeyedCell> cells = RandomCells(2 * kDefaultTableSlots, 512, random);
  const MirrorEye view;
  const auto update = [&](size_t first, size_t count, bool clear) -> Recorder {
    return [&, first, count, clear](VkCommandBuffer commands) {
      table.NextFrame();
      table.Record(
          commands,
          {.views = {&view, 1}, .clear = clear, .changes = std::span(cells).subspan(first, count)});
    };
  };
  const gpu::Buffer upload =
      Must(gpu::Buffer::Create(gpu->device(), kChanges * sizeof(KeyedCell),
                               VK_BUFFER_USAGE_TRANSFER_SRC_BIT, gpu::Memory::kUpload));
  constexpr size_t kHalf = kDefaultTableSlots / 2;
  constexpr size_t kOverfull = 3 * kHalf;
  figures.counters["overwrite_ms"] =
      MedianGpuMs(*gpu, update(0, kChanges, false), update(0, kHalf, true));
  figures.counters["insert_ms"] =
      MedianGpuMs(*gpu, update(kHalf, kChanges, false), update(0, kHalf, true));
  figures.counters["evict_ms"] =
      MedianGpuMs(*gpu, update(kOverfull, kChanges, false), update(0, kOverfull, true));
  figures.counters["baseline_ms"] = MedianGpuMs(*gpu, [&](VkCommandBuffer commands) {
    const VkBufferCopy all{0, 0, upload.bytes()};
    vkCmdCopyBuffer(commands, upload.get(), table.descriptor().buffer, 1, &all);
  });
}

double HeapMebibytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd) / kMebibyte;
}

// Joins with every default, and after a second walks down Sponza's nave at 60 frames a second. The
// baseline is the same thread's time to submit the frame. Host memory is the growth of the heap, on
// all threads.
void ClientWalk(Figures& figures) {
  using Clock = std::chrono::steady_clock;
  using Milliseconds = std::chrono::duration<double, std::milli>;
  constexpr int kJoiningFrames = 60;
  constexpr int kFrames = 660;
  const Camera camera = CameraOf({"sponza", "CameraMain"});
  const vec3 velocity = 1.4f * normalize(camera.forward * vec3(1, 0, 1));
  const auto server = ServeSceneNamed("sponza");
  const auto gpu = Must(gpu::Gpu::Create());
  figures.label = gpu->device().properties.deviceName;
  const auto frames = Must(gpu::Frames::Create(*gpu, 3));

  const double heap_before = HeapMebibytes();
  Client client = Must(Client::Open({.address = server->address().c_str()}));
  Mirror mirror = Must(Mirror::Create(client, gpu->mirror_options()));
  std::vector<double> library_ms;
  std::vector<double> submit_ms;
  double heap_peak = 0;
  const Clock::time_point start = Clock::now();
  for (int frame = 0; frame < kFrames; ++frame) {
    std::this_thread::sleep_until(start + std::chrono::microseconds(frame * 1'000'000L / 60));
    const dvec3 at =
        camera.position_m + dvec3(velocity) * (std::max(frame - kJoiningFrames, 0) / 60.0);
    const RemoraView view{{at.x, at.y, at.z},
                          {camera.forward.x, camera.forward.y, camera.forward.z},
                          {velocity.x, velocity.y, velocity.z}};
    VkCommandBuffer commands = Must(frames->Begin());
    const Clock::time_point begun = Clock::now();
    Must(client.SetView(view));
    mirror.Update({.commands = commands, .origin_m = view.position_m});
    const Clock::time_point updated = Clock::now();
    Must(frames->Submit());
    if (frame < kJoiningFrames) continue;
    submit_ms.push_back(Milliseconds(Clock::now() - updated).count());
    library_ms.push_back(Milliseconds(updated - begun).count());
    if (frame % 30 == 0) heap_peak = std::max(heap_peak, HeapMebibytes());
  }
  Must(frames->Finish());
  figures.counters["frame_p50_ms"] = Percentile(library_ms, 0.5);
  figures.counters["frame_p99_ms"] = Percentile(library_ms, 0.99);
  figures.counters["frame_max_ms"] = Percentile(library_ms, 1);
  figures.counters["baseline_p99_ms"] = Percentile(submit_ms, 0.99);
  figures.counters["gpu_mib"] = static_cast<double>(mirror.stats().gpu_bytes) / kMebibyte;
  figures.counters["host_mib"] = heap_peak - heap_before;
  figures.counters["cells"] = static_cast<double>(client.state().cells);
  figures.counters["uploads"] = static_cast<double>(mirror.stats().uploads);
}

const bool kClientBenchmarks = Measure("Client/Sample1080p", ClientSample1080p) &&
                               Measure("Client/Apply100k", ClientApply100k) &&
                               Measure("Client/Walk", ClientWalk);

}  // namespace
}  // namespace remora::test
