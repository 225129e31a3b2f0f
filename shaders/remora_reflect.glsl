// From probes to a reflection. Written in the subset that GLSL and C++ both compile. Whoever
// includes it first defines how the words of remora_probe_buffer.glsl are read,
//
//   uint RemoraIndexWord(uint word);
//   uint RemoraMapWord(uint slot, uint word);
//
// In C++ it is included inside a class, so it has no include guard. Lengths are in cells of a
// probe's own level.

// The four texels around a direction: the first one's word in its map, and how far on it lies.
struct RemoraTexels {
  uint word;
  vec2 blend;
};

REMORA_FN RemoraTexels RemoraTexelsAt(vec2 octahedron, int size) {
  vec2 at = (0.5f * octahedron + 0.5f) * float(size) + 0.5f;
  uvec2 low = min(uvec2(at), uvec2(size));
  RemoraTexels texels;
  texels.word = low.y * uint(size + 2) + low.x;
  texels.blend = at - vec2(low);
  return texels;
}

REMORA_FN vec3 RemoraReadMap(uint slot, int map, vec2 octahedron) {
  int size = RemoraProbeMapSize(map);
  RemoraTexels at = RemoraTexelsAt(octahedron, size);
  uint low = RemoraProbeMapStart(map) + at.word;
  uint high = low + uint(size + 2);
  return mix(mix(RemoraUnpackRadiance(RemoraMapWord(slot, low)),
                 RemoraUnpackRadiance(RemoraMapWord(slot, low + 1u)), at.blend.x),
             mix(RemoraUnpackRadiance(RemoraMapWord(slot, high)),
                 RemoraUnpackRadiance(RemoraMapWord(slot, high + 1u)), at.blend.x),
             at.blend.y);
}

// Between the two maps around an alpha. The tails of GGX grow with its square.
REMORA_FN vec3 RemoraReadLobe(uint slot, vec3 direction, float alpha) {
  float steps = float(kRemoraProbeMaps - 1) + log2(max(alpha, 1.0e-6f)) / log2(kRemoraAlphaPerMap);
  int map = int(clamp(steps, 0.0f, float(kRemoraProbeMaps - 2)));
  float blend = steps - float(map);
  if (map == 0) blend = exp2(2.0f * log2(kRemoraAlphaPerMap) * (steps - 1.0f));
  vec2 octahedron = RemoraToOctahedron(direction);
  return mix(RemoraReadMap(slot, map, octahedron), RemoraReadMap(slot, map + 1, octahedron),
             min(blend, 1.0f));
}

// The distance of a point from a probe, over that of the surface which the probe sees that way.
REMORA_FN float RemoraDepthRatio(uint slot, vec3 point) {
  RemoraTexels at = RemoraTexelsAt(RemoraToOctahedron(point + 1.0e-12f), kRemoraProbeDepthSize);
  vec2 pair = mix(
      RemoraUnpackNearness(RemoraMapWord(slot, 1u + at.word)),
      RemoraUnpackNearness(RemoraMapWord(slot, uint(kRemoraProbeDepthSize + 3) + at.word)),
      at.blend.y);
  return length(point) * mix(pair.x, pair.y, at.blend.x);
}

// A probe that may serve a point.
struct RemoraProbeChoice {
  float weight;
  uint slot;
  vec3 point;  // From the probe.
};

// The probes of most weight, in order, and the weight of the next. Each counts by what it has more
// than that one, so a probe has faded out by the time that it loses its place.
struct RemoraProbeChoices {
  RemoraProbeChoice first;
  RemoraProbeChoice second;
  RemoraProbeChoice third;
  float next_weight;
  float total_weight;
  float open;  // The share of the answer that the levels so far leave to coarser ones.
};

REMORA_FN RemoraProbeChoices RemoraConsider(RemoraProbeChoices best, RemoraProbeChoice probe) {
  best.total_weight += probe.weight;
  best.next_weight = max(best.next_weight, min(probe.weight, best.third.weight));
  if (probe.weight > best.third.weight) best.third = probe;
  if (probe.weight > best.second.weight) {
    best.third = best.second;
    best.second = probe;
  }
  if (probe.weight > best.first.weight) {
    best.second = best.first;
    best.first = probe;
  }
  return best;
}

// The first word of a cube's entry, or zero.
REMORA_FN uint RemoraFindCube(uvec2 key) {
  for (uint entry = RemoraHash(key);; ++entry) {
    uint word = RemoraIndexWord(2u) + (entry & RemoraIndexWord(0u)) * kRemoraCubeWords;
    uint high = RemoraIndexWord(word + 1u);
    if (high == 0u) return 0u;
    if (high == key.y && RemoraIndexWord(word) == key.x) return word;
  }
}

// Adds the probes of one level that can see a point.
REMORA_FN RemoraProbeChoices RemoraConsiderLevel(RemoraProbeChoices best, RemoraPlace fine,
                                                 int level, vec3 normal, float level_weight) {
  RemoraPlace place = RemoraCoarsen(fine, level);
  vec3 lifted = place.fraction + kRemoraProbeLift * normal - 0.5f;
  vec3 back = floor(lifted);
  uint cube = RemoraFindCube(RemoraKey(place.cell + ivec3(back), level, kRemoraAir));
  if (cube == 0u) return best;
  float coverage = 0.0f;
  for (uint corner = 0u; corner < 8u; ++corner) {
    uint number = (RemoraIndexWord(cube + 2u + (corner >> 1)) >> (16u * (corner & 1u))) & 0xffffu;
    if (number == 0u) continue;
    RemoraProbeChoice probe;
    probe.slot = number - 1u;
    uint bytes = RemoraIndexWord(kRemoraProbeIndexWords + probe.slot);
    vec3 from_centre = lifted - back - vec3(uvec3(corner, corner >> 1, corner >> 2) & 1u);
    vec3 tent = 1.0f - abs(from_centre);
    probe.point = from_centre + 0.5f - RemoraProbePlace(bytes);
    // One that lies behind the surface sees its other side.
    float height = 1.0f - dot(probe.point, normal) / kRemoraProbeLift;
    float weight = tent.x * tent.y * tent.z * float(bytes >> 24) / 255.0f *
                   (dot(normal, normal) > 0.0f ? clamp(height, 0.0f, 1.0f) : 1.0f);
    if (weight <= 0.0f) continue;
    float seen = clamp((1.0f + kRemoraProbeHiddenShare - RemoraDepthRatio(probe.slot, probe.point)) /
                           (kRemoraProbeHiddenShare - kRemoraProbeSeenShare),
                       0.0f, 1.0f);
    weight *= seen * seen;
    coverage += weight;
    probe.weight = weight * level_weight * best.open / (0.1f + dot(probe.point, probe.point));
    best = RemoraConsider(best, probe);
  }
  best.open *= 1.0f - min(coverage * kRemoraProbeCoverageGain, 1.0f);
  return best;
}

REMORA_FN RemoraProbeChoices RemoraChooseProbes(RemoraPlace fine, vec3 normal) {
  RemoraProbeChoices best;
  best.first.weight = 0.0f;
  best.first.slot = 0u;
  best.first.point = vec3(0.0f);
  best.second = best.third = best.first;
  best.next_weight = best.total_weight = 0.0f;
  best.open = 1.0f;
  float level_weight = 1.0f;
  for (uint levels = RemoraIndexWord(1u); levels != 0u && best.open > 0.0f; levels &= levels - 1u) {
    best = RemoraConsiderLevel(best, fine, findLSB(levels), normal, level_weight);
    level_weight *= mix(kRemoraProbeLevelWeight, 1.0f, best.open);
  }
  return best;
}

// Where a ray meets the surfaces that a probe sees.
struct RemoraProbeHit {
  vec3 direction;  // From the probe, of any length.
  float scale;     // Its distance from the ray's start, over that from the probe.
  float weight;
};

// The ray's points are point + reach x u / (1 - u), so that steps of u from 0 to 1 are about even
// as the probe sees them. Each step finds the ray before or behind a surface. A ray that only
// passes behind something goes on, in case it comes out again.
REMORA_FN RemoraProbeHit RemoraTraceProbe(uint slot, vec3 point, vec3 direction) {
  float reach = length(point) + kRemoraProbeLift;
  vec3 far = direction * reach;
  float hit_u = 1.0f;
  float weight = kRemoraProbeGuessWeight;
  // The depth ratio less one, times 1 - u, which is nearly linear in u.
  float before = min(RemoraDepthRatio(slot, point) - 1.0f, -1.0e-3f);
  for (int step = 1; step <= kRemoraProbeSteps; ++step) {
    float u = float(step) / float(kRemoraProbeSteps);
    float behind = RemoraDepthRatio(slot, mix(point, far, u)) - (1.0f - u);
    if (before < 0.0f && behind >= 0.0f) {
      float low = u - 1.0f / float(kRemoraProbeSteps);
      float guess = mix(low, u, before / (before - behind));
      float gap = RemoraDepthRatio(slot, mix(point, far, guess)) - (1.0f - guess);
      guess = gap < 0.0f ? mix(guess, u, gap / (gap - behind))
                         : mix(low, guess, before / (before - gap));
      gap = abs(gap) / max(1.0f - guess, kRemoraProbeHitShare);
      float own = max(min(2.0f - gap / kRemoraProbeHitShare, 1.0f), kRemoraProbeGuessWeight);
      if (own > weight || hit_u == 1.0f) {
        hit_u = guess;
        weight = own;
      }
      if (weight == 1.0f) break;
    }
    before = behind;
  }
  RemoraProbeHit hit;
  hit.direction = mix(point, far, hit_u) + 1.0e-12f;
  hit.scale = reach * hit_u / length(hit.direction);
  hit.weight = weight;
  return hit;
}

// The radiance in cd/m² that arrives at a place on level 0 from a unit direction, filtered for a
// roughness. `light` is the cells' irradiance there. It stands in where no probe sees the place.
REMORA_FN vec3 RemoraFilterProbes(RemoraPlace fine, vec3 normal, vec3 direction, float roughness,
                                  RemoraLight light) {
  vec3 diffuse = light.irradiance / 3.14159265f;
  RemoraProbeChoices best = RemoraChooseProbes(fine, normal);
  if (best.first.weight <= 0.0f) return diffuse;

  roughness = clamp(roughness, 0.0f, 1.0f);
  float alpha = roughness * roughness;
  float height = dot(direction, normal);
  direction += normal * (max(-height, 0.0f) + kRemoraLobeBend * alpha *
                                                  exp2(-max(height, 0.0f) / (alpha + 1.0e-6f)));
  direction = normalize(direction + 1.0e-6f * (normal + 0.1f));
  float farness = min(kRemoraLobeFarness * alpha, 1.0f);
  vec2 facing = RemoraToOctahedron(dot(normal, normal) > 0.0f ? normal : direction);

  vec3 radiance = vec3(0.0f);
  vec3 probes_diffuse = vec3(0.0f);
  float total = 0.0f;
  for (int i = 0; i < 3 && best.first.weight > 0.0f; ++i) {
    uint slot = best.first.slot;
    RemoraProbeHit hit = RemoraTraceProbe(slot, best.first.point, direction);
    float weight = (best.first.weight - 0.999f * best.next_weight) * mix(hit.weight, 1.0f, farness);
    float nits = weight * uintBitsToFloat(RemoraMapWord(slot, 0u));
    radiance += nits * RemoraReadLobe(slot, mix(normalize(hit.direction), direction, farness) + 1.0e-12f,
                                      alpha * mix(min(hit.scale, 2.0f), 1.0f, farness));
    probes_diffuse += nits * RemoraReadMap(slot, kRemoraProbeMaps - 1, facing);
    total += weight;
    best.first = best.second;
    best.second = best.third;
    best.third.weight = 0.0f;
  }
  radiance /= total;
  if (!light.found) return radiance;

  // A channel that the probes all but lack keeps its scale.
  float dark = 0.001f * RemoraLuminance(probes_diffuse / total) + 1.0e-20f;
  vec3 ratio = (diffuse + dark) / (probes_diffuse / total + dark);
  vec3 scale = exp2(log2(ratio) * min(kRemoraProbeScaling * roughness, 1.0f));
  float most = kRemoraMostProbeScale * min(max(ratio.x, max(ratio.y, ratio.z)), 1.0f);
  return mix(diffuse, radiance * min(scale, most),
             min(best.total_weight / kRemoraLeastProbeWeight, 1.0f));
}
