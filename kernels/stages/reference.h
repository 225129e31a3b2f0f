// Plain path tracing at given points, with no cache: the ground truth.
#pragma once

#include "kernels/stages/stage.h"
#include "kernels/transport/path.h"

namespace remora {

struct TraceReceivers {
  SceneView scene;
  Array<const Receiver> receivers;
  uint32_t jobs_per_receiver;
  uint32_t seed;
  // Writes:
  Tally* tallies;
  uint64_t* ray_count = nullptr;

  struct Origin {
    uint32_t receiver;
  };

  [[nodiscard]] REMORA_FN uint32_t Count() const { return receivers.size * jobs_per_receiver; }

  REMORA_FN Path Begin(uint32_t job, uint32_t lane, Origin& origin) const {
    origin = {job % receivers.size};
    const uint32_t number = job / receivers.size * kPathsPerJob + lane;
    const uint32_t own_seed = Hash(origin.receiver, seed);
    return {receivers[origin.receiver],
            {Sobol(number, own_seed), 1},
            {kRemoraLevels, false},
            Hash(own_seed, number)};
  }

  REMORA_FN void Continue(Path& path, const Ray& ray, const Hit& hit) const {
    path.Receive(scene, ray, hit);
  }

  REMORA_FN void End(const Path& /*path*/, Origin /*origin*/) const {}

  [[nodiscard]] REMORA_FN Tally& TallyOf(Origin origin) const { return tallies[origin.receiver]; }
};

}  // namespace remora
