// All that an engine does to use Remora. This one draws a plan of the light on a scene's floor.
#include <remora/mirror.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "engine.h"

namespace {

constexpr uint32_t kFloorSpirv[] = {
#include "floor.comp.inc"
};

int Fail(const remora::Status& status) {
  std::fprintf(stderr, "%s\n", status.message().c_str());
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fprintf(stderr, "Usage: %s HOST:PORT OUT.ppm [SECONDS]\n", argv[0]);
    return 2;
  }
  const std::chrono::duration<double> duration(argc > 3 ? std::atof(argv[3]) : 5);
  Engine engine(kFloorSpirv);

  // Once: connect, lend the device, and bind the table.
  remora::Result<remora::Client> client = remora::Client::Open({.address = argv[1]});
  if (!client.ok()) return Fail(client.status());
  remora::Result<remora::Mirror> mirror =
      remora::Mirror::Create(*client, {.instance = engine.instance,
                                       .physical_device = engine.physical_device,
                                       .device = engine.device,
                                       .get_instance_proc_addr = vkGetInstanceProcAddr,
                                       .frames_in_flight = 1});
  if (!mirror.ok()) return Fail(mirror.status());
  engine.BindBuffer(0, mirror->descriptor());

  // Every frame: say where the camera is, update the table, and draw.
  const auto start = std::chrono::steady_clock::now();
  do {
    const remora::Status viewed = client->SetView({.position_m = {0, 0.8, 0}});
    if (!viewed.ok()) return Fail(viewed);
    VkCommandBuffer commands = engine.BeginFrame();
    mirror->Update({.commands = commands});
    engine.DrawAndWait();
    if (!client->status().ok()) return Fail(client->status());  // A game would carry on.
  } while (mirror->stats().cells == 0 || std::chrono::steady_clock::now() - start < duration);

  engine.WritePicture(argv[2]);
  return 0;
}
