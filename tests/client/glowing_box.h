// A served scene whose light is known: a closed box that glows all over.
#pragma once

#include <numbers>

#include "server/scene/shapes.h"
#include "tests/client/mirror/harness.h"
#include "tests/support/server_process.h"
#include "tests/support/write_glb.h"

namespace remora::test {

// The node "Box", of the material "Glow", is a metre wide with its floor's centre at the origin.
inline Scene GlowingBox(float nits) {
  Scene scene;
  const int glow = AddMaterial(scene, "Glow", vec3(0.5f), vec3(nits));
  AddObject(scene, "Box", {Inverted(Box({-0.5, 0, -0.5}, {0.5, 1, 0.5}, glow))});
  return scene;
}

// Everywhere inside: pi L / (1 - albedo).
inline double GlowingBoxLux(double nits) { return 2 * std::numbers::pi * nits; }

inline std::unique_ptr<ServerProcess> ServeScene(const Scene& scene,
                                                 const std::string& sky = "0,0,0") {
  const TemporaryFolder folder;
  return Must(ServerProcess::Start({WriteGlb(scene, folder / "scene.glb"), "--sky", sky}));
}

inline Result<uint64_t> ApplyOne(Client& client, const RemoraEdit& edit) {
  return client.Apply({&edit, 1}, {}, kHangTimeoutS);
}

}  // namespace remora::test
