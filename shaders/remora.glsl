// Remora's public shader header, for any stage, in GLSL 4.50 for Vulkan 1.1.
//
//   #define REMORA_SET 0
//   #define REMORA_BINDING 3  // Bind the mirror's descriptor() here, as a storage buffer.
//   #include "remora.glsl"
//   ...
//   RemoraLight light = RemoraSample(position, geometric_normal, shading_normal);
//   vec3 radiance = albedo / PI * (direct + (light.found ? light.irradiance : fallback));
//
// `light.irradiance` is in lux, linear Rec. 709, and is not divided by pi. It comes from the sky,
// emissive surfaces and every bounce, but not straight from punctual lights. `light.level` and
// `light.confidence` are for debug views. Positions are in metres, relative to the origin that was
// given to the mirror's Update. Normals are unit vectors in world space, on the side that is seen.
//
// For reflections, open the client with `reflections`, and before the #include also
//
//   #define REMORA_REFLECTION_BINDING 4  // Bind the mirror's reflection_descriptor() here.
//   ...
//   vec3 nits = RemoraReflect(position, geometric_normal, reflect(-view, normal), roughness);
//
// A host that keeps the same bytes elsewhere, such as in a texture, defines these in place of the
// set and the bindings. The second is only for reflections.
//
//   #define REMORA_LOAD_ROW(i) ...         // The uvec4 at byte 16 i of the table's buffer.
//   #define REMORA_LOAD_PROBE_WORD(i) ...  // The uint at byte 4 i of the probes' buffer.
#ifndef REMORA_GLSL
#define REMORA_GLSL

#include "remora_table.glsl"

#ifdef REMORA_LOAD_ROW

#define REMORA_ORIGIN_CELL ivec3(REMORA_LOAD_ROW(0u).xyz)
#define REMORA_SLOTS REMORA_LOAD_ROW(0u).w
#define REMORA_OFFSET_M uintBitsToFloat(REMORA_LOAD_ROW(1u).xyz)
#define REMORA_CELLS_PER_M uintBitsToFloat(REMORA_LOAD_ROW(1u).w)
#define REMORA_VIEW_COUNT REMORA_LOAD_ROW(2u).x
#define REMORA_VIEW(i) uintBitsToFloat(REMORA_LOAD_ROW(8u + (i)))
#define REMORA_ROW(row) REMORA_LOAD_ROW(16u + (row))

#else

#if !defined(REMORA_SET) || !defined(REMORA_BINDING)
#error "Define REMORA_SET and REMORA_BINDING before including remora.glsl"
#endif

layout(set = REMORA_SET, binding = REMORA_BINDING, std430) restrict readonly buffer RemoraTable {
  RemoraHeader header;
  uvec4 rows[];
}
remora_table;

#define REMORA_ORIGIN_CELL remora_table.header.origin_cell
#define REMORA_SLOTS remora_table.header.slots
#define REMORA_OFFSET_M remora_table.header.offset_m
#define REMORA_CELLS_PER_M remora_table.header.cells_per_m
#define REMORA_VIEW_COUNT remora_table.header.view_count
#define REMORA_VIEW(i) remora_table.header.views[i]
#define REMORA_ROW(row) remora_table.rows[row]

#endif  // REMORA_LOAD_ROW

uint RemoraHomeOf(uvec2 key) { return RemoraHash(key) & (REMORA_SLOTS - 1u); }

uint RemoraHopsAt(uint home) {
  return REMORA_ROW(RemoraHopRow(home, REMORA_SLOTS))[home & 3u];
}

// The cell under a key, or RemoraNoCell(). Pixels leave the search together before they load it.
RemoraCell RemoraFind(uvec2 key) {
  uint home = RemoraHomeOf(key);
  uint hops = RemoraHopsAt(home);
  while (hops != 0u && REMORA_ROW(2u * RemoraHop(home, uint(findLSB(hops)))).xy != key) {
    hops &= hops - 1u;
  }
  if (hops == 0u) return RemoraNoCell();
  uint slot = RemoraHop(home, uint(findLSB(hops)));
  return RemoraCellOfRows(REMORA_ROW(2u * slot), REMORA_ROW(2u * slot + 1u));
}

#define REMORA_MAY_FIND(key) (RemoraHopsAt(RemoraHomeOf(key)) != 0u)
#include "remora_filter.glsl"

// Where a position lies on level 0.
RemoraPlace RemoraPlaceOf(vec3 position_m) {
  return RemoraLocate(position_m, REMORA_ORIGIN_CELL, REMORA_OFFSET_M, REMORA_CELLS_PER_M);
}

// The footprint that the client's views have at a position: the finest that they keep lit there.
// Zero if there is no view.
float RemoraViewFootprint(vec3 position_m) {
  float footprint_m = 0.0;
  for (uint i = 0u; i < REMORA_VIEW_COUNT; ++i) {
    vec4 view = REMORA_VIEW(i);
    float own_m = RemoraFootprintAt(distance(position_m, view.xyz)) / view.w;
    footprint_m = i == 0u ? own_m : min(footprint_m, own_m);
  }
  return footprint_m;
}

// The light on a surface, from cells of about `footprint_m`; zero asks for the finest. For a cone,
// pass the larger of its width and RemoraViewFootprint(position_m). The geometric normal picks the
// cells and the shading normal evaluates them. A zero geometric normal reads air cells alone.
RemoraLight RemoraSampleAt(vec3 position_m, vec3 geometric_normal, vec3 shading_normal,
                           float footprint_m) {
  float cells_per_m = REMORA_CELLS_PER_M;
  RemoraPlace place = RemoraLocate(position_m, REMORA_ORIGIN_CELL, REMORA_OFFSET_M, cells_per_m);
  return RemoraFilter(place, geometric_normal, shading_normal, RemoraLod(footprint_m, cells_per_m),
                      cells_per_m);
}

// The light on a surface of the server's scene, or on a level of detail of it.
RemoraLight RemoraSample(vec3 position_m, vec3 geometric_normal, vec3 shading_normal) {
  return RemoraSampleAt(position_m, geometric_normal, shading_normal,
                        RemoraViewFootprint(position_m));
}

// The light on what the server's scene does not contain: characters, props, particles.
RemoraLight RemoraSampleAir(vec3 position_m, vec3 normal) {
  return RemoraSample(position_m, vec3(0.0), normal);
}

#if defined(REMORA_REFLECTION_BINDING) || defined(REMORA_LOAD_PROBE_WORD)

#include "remora_probe_buffer.glsl"

#ifndef REMORA_LOAD_PROBE_WORD
layout(set = REMORA_SET, binding = REMORA_REFLECTION_BINDING,
       std430) restrict readonly buffer RemoraProbes {
  uint words[];
}
remora_probes;
#define REMORA_LOAD_PROBE_WORD(word) remora_probes.words[word]
#endif

uint RemoraIndexWord(uint word) { return REMORA_LOAD_PROBE_WORD(word); }

uint RemoraMapWord(uint slot, uint word) {
  return REMORA_LOAD_PROBE_WORD(REMORA_LOAD_PROBE_WORD(3u) + slot * kRemoraProbeWords + word);
}

#include "remora_reflect.glsl"

// RemoraReflect for a shader that has sampled the `light` at that position already, which saves
// sampling it again.
vec3 RemoraReflectLit(vec3 position_m, vec3 geometric_normal, vec3 direction, float roughness,
                      RemoraLight light) {
  return RemoraFilterProbes(RemoraPlaceOf(position_m), geometric_normal, direction, roughness, light);
}

// RemoraReflect with cells of about `footprint_m`, as in RemoraSampleAt.
vec3 RemoraReflectAt(vec3 position_m, vec3 geometric_normal, vec3 direction, float roughness,
                     float footprint_m) {
  vec3 facing = geometric_normal != vec3(0.0) ? geometric_normal : direction;
  return RemoraReflectLit(position_m, geometric_normal, direction, roughness,
                          RemoraSampleAt(position_m, geometric_normal, facing, footprint_m));
}

// The radiance that arrives from a unit `direction`, in cd/m², averaged over the GGX lobe of a glTF
// `roughness` as far as that lies above the surface. This is the first half of the split sum:
// multiply it by your material's specular albedo. It shows the sky, emissive surfaces and all that
// is lit, but not punctual lights themselves, whose highlights you draw. A zero geometric normal is
// for what the server's scene does not contain. Where no probe has arrived it is irradiance / pi.
vec3 RemoraReflect(vec3 position_m, vec3 geometric_normal, vec3 direction, float roughness) {
  return RemoraReflectAt(position_m, geometric_normal, direction, roughness,
                         RemoraViewFootprint(position_m));
}

#endif  // Reflections.

#endif
