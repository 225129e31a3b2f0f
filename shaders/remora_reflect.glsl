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

// The two probes of most weight, in order, and the weight of the next. Each counts by what it has
// more than that one, so a probe has faded out by the time that it loses its place.
struct RemoraProbeChoices {
  RemoraProbeChoice first;
  RemoraProbeChoice second;
  float next_weight;
  float total_weight;
  float open;  // The share of the answer that the levels so far leave to coarser ones.
};

REMORA_FN RemoraProbeChoices RemoraConsider(RemoraProbeChoices best, RemoraProbeChoice probe) {
  best.total_weight += probe.weight;
  best.next_weight = max(best.next_weight, min(probe.weight, best.second.weight));
  if (probe.weight > best.second.weight) best.second = probe;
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
    float weight = tent.x * tent.y * tent.z * clamp(height, 0.0f, 1.0f);
    if (weight <= 0.0f) continue;
    float behind = RemoraDepthRatio(probe.slot, probe.point) - 1.0f;
    float seen = clamp(1.0f - behind / kRemoraProbeHiddenShare, 0.0f, 1.0f);
    float fade = float(bytes >> 24) / 255.0f;
    weight *= seen * seen;
    coverage += min(weight * kRemoraProbeCoverageGain, 1.0f) * fade;
    probe.weight = weight * fade * fade * fade * level_weight * best.open /
                   (kRemoraProbeNearDistance + dot(probe.point, probe.point));
    best = RemoraConsider(best, probe);
  }
  best.open *= 1.0f - min(coverage, 1.0f);
  return best;
}

REMORA_FN RemoraProbeChoices RemoraChooseProbes(RemoraPlace fine, vec3 normal) {
  RemoraProbeChoices best;
  best.first.weight = 0.0f;
  best.first.slot = 0u;
  best.first.point = vec3(0.0f);
  best.second = best.first;
  best.next_weight = best.total_weight = 0.0f;
  best.open = 1.0f;
  float level_weight = 1.0f;
  for (uint levels = RemoraIndexWord(1u); levels != 0u && best.open > 0.0f; levels &= levels - 1u) {
    best = RemoraConsiderLevel(best, fine, findLSB(levels), normal, level_weight);
    level_weight *= mix(kRemoraProbeLevelWeight, 1.0f, best.open);
  }
  return best;
}

// The radiance of a lobe from a point, without its sources' tail. The points of its middle ray are
// point + reach x u / (1 - u), so that steps of u from 0 to 1 are about even as the probe sees
// them. It ends at the sum of the steps, each as far as it lies in the open. That never jumps.
REMORA_FN vec3 RemoraTraceProbe(uint slot, vec3 point, vec3 direction, float alpha) {
  float reach = length(point) + kRemoraProbeLift;
  vec3 far = direction * reach;
  // The depth ratio less one, times 1 - u, which is nearly linear in u.
  float before = min(RemoraDepthRatio(slot, point) - 1.0f, 0.0f);
  float open = 1.0f;
  float steps = 0.5f;
  for (int step = 1; step <= kRemoraProbeSteps && open > 0.0f; ++step) {
    float u = float(step) / float(kRemoraProbeSteps);
    float behind = RemoraDepthRatio(slot, mix(point, far, u)) - (1.0f - u);
    float width = max(behind - before, 0.0f) + kRemoraLobeSoftness * alpha * (1.0f - u) + 1.0e-4f;
    open = clamp(0.5f - behind / width, 0.0f, open);
    steps += open;
    before = behind;
  }
  float u = min(steps / float(kRemoraProbeSteps), 1.0f);
  vec3 end = mix(point, far, u) + 1.0e-12f;
  return RemoraReadLobe(slot, end, alpha * min(reach * u / length(end), kRemoraMostLobeWidening));
}

// What probes know of the light at a point, as radiance.
struct RemoraProbeLight {
  vec3 lobe;     // Without the tail below.
  vec3 tail;     // What the sources give the lobe's tail, before it is normalised.
  vec3 sources;  // Their irradiance over pi.
  vec3 diffuse;  // The same for all other light.
};

// Adds each source as it looks from the point: nearer or further, foreshortened, and set behind the
// horizon. `nits` is what a texel of 1 counts for.
REMORA_FN RemoraProbeLight RemoraGatherSources(RemoraProbeLight light, uint slot, vec3 point,
                                               vec3 normal, vec3 direction, float alpha,
                                               float nits) {
  bool on_surface = dot(normal, normal) > 0.0f;
  for (uint word = kRemoraFirstSourceWord; word < kRemoraProbeWords; word += kRemoraSourceWords) {
    vec4 middle =
        RemoraUnpackHalves(RemoraMapWord(slot, word + 1u), RemoraMapWord(slot, word + 2u));
    vec4 plane = RemoraUnpackHalves(RemoraMapWord(slot, word + 3u), RemoraMapWord(slot, word + 4u));
    // In units of the source's distance from the probe. Its size keeps it from being very near.
    vec3 to = vec3(middle) - plane.w * point + 1.0e-12f;
    float size = middle.w * middle.w + 1.0e-4f;
    float closeness = sqrt((1.0f + size) / (dot(to, to) + size));
    float gain = max(1.0f - dot(vec3(plane), point), 0.0f) * closeness * closeness * closeness;
    vec3 flux = RemoraUnpackRadiance(RemoraMapWord(slot, word)) * (nits * gain);
    to = normalize(to);
    float cosine = dot(to, direction);
    float height = on_surface ? dot(to, normal) : cosine;
    float radius = kRemoraSourceSoftness * middle.w * closeness + 0.01f;
    float risen = clamp(0.5f + 0.5f * height / radius, 0.0f, 1.0f);
    light.sources += flux * (4.0f * max(height, radius * risen * risen));
    light.tail += flux * (risen * RemoraLobeWeight(alpha, min(cosine, RemoraTailCosine(alpha))));
  }
  return light;
}

// The reflection, once the probes' light has been made to agree with the cells' `diffuse` radiance.
// Where they differ, the likeliest cause is that the point sees less or more of the bright sources.
REMORA_FN vec3 RemoraMatchCells(RemoraProbeLight light, vec3 diffuse, float alpha) {
  float other = RemoraLuminance(light.diffuse);
  float faint = kRemoraFaintSourceShare * other + 1.0e-20f;
  float wanted = RemoraLuminance(diffuse) - other + faint;
  float gain =
      clamp(wanted / (RemoraLuminance(light.sources) + faint), 0.0f, kRemoraMostSourceGain);
  float bright = 1.0f - kRemoraBrightOverDiffuse * other / (RemoraLuminance(light.lobe) + 1.0e-20f);
  vec3 radiance = light.lobe * mix(1.0f, min(gain, 1.0f), max(bright, 0.0f)) + light.tail * gain;

  // A channel that the probes all but lack keeps its scale.
  float dark = 0.001f * RemoraLuminance(light.diffuse + light.sources) + 1.0e-20f;
  vec3 ratio = (diffuse + dark) / (light.diffuse + light.sources * gain + dark);
  float most = kRemoraMostScaleOverRatio * max(ratio.x, max(ratio.y, ratio.z));
  return radiance * min(exp2(log2(ratio) * alpha), min(most, kRemoraMostProbeScale));
}

// The radiance in cd/m² that arrives at a place on level 0 from a unit direction, filtered for a
// roughness. `cells` is the irradiance there. It stands in where no probe sees the place.
REMORA_FN vec3 RemoraFilterProbes(RemoraPlace fine, vec3 normal, vec3 direction, float roughness,
                                  RemoraLight cells) {
  vec3 diffuse = cells.irradiance * (4.0f / kRemoraSphereSteradians);
  RemoraProbeChoices best = RemoraChooseProbes(fine, normal);
  if (best.first.weight <= 0.0f) return diffuse;

  roughness = clamp(roughness, 0.0f, 1.0f);
  float alpha = roughness * roughness;
  bool on_surface = dot(normal, normal) > 0.0f;
  vec3 facing = on_surface ? normal : direction;
  // A direction that a normal map has turned into the surface grazes it instead.
  direction = normalize(direction + facing * max(1.0e-4f - dot(direction, facing), 0.0f));
  float height = max(dot(direction, facing), 0.0f);
  float bend = kRemoraLobeBend * alpha * exp2(-height / (alpha + 1.0e-6f));
  vec3 bent = normalize(direction + normal * bend);

  // How much of it lies below the horizon, for each part above.
  float sunk = on_surface ? 1.0f / RemoraLobeShareAbove(alpha, dot(bent, normal)) - 1.0f : 0.0f;

  // A little of the next weight stays, in case all are equal.
  float least = 0.999f * best.next_weight;
  float total = best.first.weight + best.second.weight - 2.0f * least;
  RemoraProbeLight light;
  light.lobe = light.tail = light.sources = light.diffuse = vec3(0.0f);
  while (best.first.weight > 0.0f) {
    uint slot = best.first.slot;
    float nits = (best.first.weight - least) / total * uintBitsToFloat(RemoraMapWord(slot, 0u));
    vec3 lobe = RemoraTraceProbe(slot, best.first.point, bent, alpha);
    vec3 under = RemoraReadMap(slot, kRemoraProbeMaps - 1, RemoraToOctahedron(-facing));
    light.lobe += nits * max(lobe + (lobe - under) * sunk, kRemoraLeastRisenShare * lobe);
    light.diffuse += nits * RemoraReadMap(slot, kRemoraProbeMaps - 1, RemoraToOctahedron(facing));
    light = RemoraGatherSources(light, slot, best.first.point, normal, direction, alpha, nits);
    best.first = best.second;
    best.second.weight = 0.0f;
  }
  light.tail *=
      kRemoraSphereSteradians / (RemoraLobeSteradians(alpha) * RemoraLobeShareAbove(alpha, height));
  if (!cells.found) return light.lobe + light.tail;
  return mix(diffuse, RemoraMatchCells(light, diffuse, alpha),
             min(best.total_weight / kRemoraLeastProbeWeight, 1.0f));
}
