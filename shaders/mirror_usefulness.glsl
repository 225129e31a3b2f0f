// Which cells a full bucket of a client's table keeps. Written in the subset that GLSL and C++ both
// compile. Whoever includes it first defines the table's `header`. In C++ it is included inside a
// class, so it has no include guard.

// How large the cell looks from the views. So near cells beat far ones of their level, and the
// parents that look-ups fall back on outlast their children.
REMORA_FN float Usefulness(uvec2 key) {
  float size = float(1 << RemoraKeyLevel(key));
  if (header.view_count == 0u) return size;
  vec3 cells = (vec3(RemoraKeyCell(key)) + 0.5f) * size - vec3(header.origin_cell);
  vec3 center_m = cells / header.cells_per_m - header.offset_m;
  float best = 0.0f;
  for (uint i = 0u; i < header.view_count; ++i) {
    float away = length(center_m - vec3(header.views[i])) * header.cells_per_m;
    best = max(best, header.views[i].w * size / (away + size));
  }
  return best;
}

// The facings and parts of one place are equally useful. Of those the lower key stays, so that what
// a bucket keeps does not depend on the order in which cells came.
REMORA_FN bool GivesWay(float usefulness, uvec2 key, float other_usefulness, uvec2 other_key) {
  if (usefulness != other_usefulness) return usefulness < other_usefulness;
  return key.y != other_key.y ? key.y > other_key.y : key.x > other_key.x;
}
