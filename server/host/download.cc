#include "server/host/download.h"

#include <optional>

#include "server/bake/baker.h"

namespace remora {

absl::StatusOr<std::string> BakeForDownload(const HostedWorld& world, SharedDevice& device,
                                            double seconds, bool meshes,
                                            const std::function<bool(double)>& go_on) {
  const std::shared_ptr<const SceneSnapshot> scene = world.scene();
  BakeOptions options;
  options.world.backend = device.backend();
  options.world.cells = world.spec().cells;
  options.world.cell_size_m = world.lattice().cell_size_m;
  options.world.origin_m = world.lattice().origin_m;
  options.seconds = seconds;
  options.meshes = meshes;
  options.scene_name = scene->name;
  options.tick_ms = device.BudgetMs(1);
  const SceneEditor lasting = scene->editor.WithoutTransients();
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

}  // namespace remora
