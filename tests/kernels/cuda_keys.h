// The key maths, run on a GPU.
#pragma once

#include <span>
#include <vector>

#include "kernels/device/device.h"

namespace remora::test {

struct KeyQuery {
  vec3 position_m;
  vec3 offset_m;
  vec3 normal;
  float cells_per_m;
  int level;
};

REMORA_FN uvec3 KeyAndHash(const KeyQuery& query) {
  const RemoraPlace fine =
      RemoraLocate(query.position_m, ivec3(0), query.offset_m, query.cells_per_m);
  const uvec2 key =
      RemoraKey(RemoraCoarsen(fine, query.level).cell, query.level, RemoraFacing(query.normal));
  return {key, RemoraHash(key)};
}

std::vector<uvec3> KeysOnCuda(Device& device, std::span<const KeyQuery> queries);

}  // namespace remora::test
