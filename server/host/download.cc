#include "server/host/download.h"

#include <optional>

#include "server/bake/baker.h"
#include "server/memory/out_of_memory.h"
#include "server/world/world_memory.h"

namespace remora {
namespace {

// What a bake takes for each cell, with the file. Smaller lets it outgrow the budget; larger
// refuses one that would fit.
constexpr double kBytesOfBakedCell = 150;
// A bake's table is halved until it fits, down to this many cells. With fewer, the bake has so many
// parts that it gets nowhere; with more, a full world refuses bakes that it could do.
constexpr uint32_t kFewestBakeCells = 1 << 16;

// A bake has a scene and a table of its own.
struct BakeClaims {
  // The result is the cells of the table.
  absl::StatusOr<uint32_t> Take(const SceneEditor& editor, const Lattice& lattice, uint32_t cells) {
    const absl::StatusOr<double> baked = CountBakedCells(editor.scene(), lattice);
    if (!baked.ok()) return baked.status();
    const uint64_t bytes =
        editor.memory_bytes() + static_cast<uint64_t>(kBytesOfBakedCell * *baked);
    absl::Status status = work.Resize(bytes, "the bake");
    if (!status.ok()) return status;
    for (;; cells /= 2) {
      status = table.Resize(TableBytes(cells, false), "the bake's table");
      if (status.ok()) return cells;
      if (cells <= kFewestBakeCells) return status;
    }
  }

  MemoryClaim work;
  MemoryClaim table;
};

absl::StatusOr<std::string> Bake(const HostedWorld& world, SharedDevice& device, double seconds,
                                 bool meshes, const std::function<bool(double)>& go_on) {
  const std::shared_ptr<const SceneSnapshot> scene = world.scene();
  const SceneEditor lasting = scene->editor.WithoutTransients();
  const bool is_on_gpu = device.backend() == Backend::kCuda;
  BakeClaims claims{{world.memory(), MemoryUse::kPassing},
                    {world.memory(), is_on_gpu ? MemoryUse::kOnGpu : MemoryUse::kPassing}};
  const absl::StatusOr<uint32_t> cells = claims.Take(lasting, world.lattice(), world.spec().cells);
  if (!cells.ok()) return cells.status();

  BakeOptions options;
  options.world.backend = device.backend();
  options.world.cells = *cells;
  options.world.cell_size_m = world.lattice().cell_size_m;
  options.world.origin_m = world.lattice().origin_m;
  options.seconds = seconds;
  options.meshes = meshes;
  options.reflections = true;
  options.scene_name = scene->name;
  options.tick_ms = device.BudgetMs(1);
  Baker baker(lasting, options);

  std::optional<SharedDevice::Turn> turn;
  bool wanted = true;
  const absl::Status status = baker.Run([&](const BakeProgress& progress) {
    turn.reset();
    wanted = !world.stopped() && go_on(progress.fraction);
    if (wanted && progress.part > 0) turn.emplace(device);
    return wanted;
  });
  turn.reset();
  device.Observe(status);
  if (!status.ok()) return status;
  if (!wanted) return absl::UnavailableError("the world has stopped");
  const absl::StatusOr<CacheWriter> file = baker.ToFile();
  if (!file.ok()) return file.status();
  return file->Serialize();
}

}  // namespace

absl::StatusOr<std::string> BakeForDownload(const HostedWorld& world, SharedDevice& device,
                                            double seconds, bool meshes,
                                            const std::function<bool(double)>& go_on) {
  return CatchOutOfMemory([&] { return Bake(world, device, seconds, meshes, go_on); });
}

}  // namespace remora
