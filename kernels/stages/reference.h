// Plain path tracing at given points, with no cache: the ground truth.
#pragma once

#include "kernels/stages/stage.h"
#include "kernels/transport/path.h"

namespace remora {

// The GGX lobe that RemoraReflect averages over.
struct Lobe {
  vec3 direction;
  float alpha;

  // By the lobe's weight, as far as it lies above the receiver's horizon.
  [[nodiscard]] REMORA_FN vec3 Sample(const Receiver& at, Random& random) const {
    constexpr int kMostTries = 256;
    for (int i = 0; i < kMostTries; ++i) {
      const vec2 u = random.Next2();
      const vec3 half = SampleCap({u.x, 1}, sqrtf((1 - u.y) / (1 + (Square(alpha) - 1) * u.y)));
      const vec3 local = 2 * half.z * half - vec3(0, 0, 1);
      const vec3 sample = Basis(direction).ToWorld(local);
      if (random.Next() < local.z && at.Cosine(sample) > 0) return sample;
    }
    return direction;
  }
};

struct TraceReceivers {
  SceneView scene;
  Array<const Receiver> receivers;
  uint32_t jobs_per_receiver;
  uint32_t seed;
  // Writes:
  Tally* tallies;
  uint64_t* ray_count = nullptr;
  // If there is one for each receiver, a path samples pi times its mean radiance instead. That
  // needs a scene whose lights only bounce rays find: no emitter, panorama or baked light.
  const Lobe* lobes = nullptr;

  struct Origin {
    uint32_t receiver;
  };

  [[nodiscard]] REMORA_FN uint32_t Count() const { return receivers.size * jobs_per_receiver; }

  REMORA_FN Path Begin(uint32_t job, uint32_t lane, Origin& origin) const {
    origin = {job % receivers.size};
    const uint32_t number = job / receivers.size * kPathsPerJob + lane;
    const uint32_t own_seed = Hash(origin.receiver, seed);
    if (lobes != nullptr) {
      Random random(Hash(number, own_seed));
      const Receiver& at = receivers[origin.receiver];
      // The middle of the square leads along the normal.
      return {{at.position, lobes[origin.receiver].Sample(at, random)},
              {vec2(0.5f), 1},
              {kRemoraLevels, false},
              random.Bits()};
    }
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
