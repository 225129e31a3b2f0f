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
#ifndef REMORA_GLSL
#define REMORA_GLSL

#include "remora_table.glsl"

#if !defined(REMORA_SET) || !defined(REMORA_BINDING)
#error "Define REMORA_SET and REMORA_BINDING before including remora.glsl"
#endif

layout(set = REMORA_SET, binding = REMORA_BINDING, std430) restrict readonly buffer RemoraTable {
  RemoraHeader header;
  uvec4 rows[];
}
remora_table;

uint RemoraHomeOf(uvec2 key) { return RemoraHash(key) & (remora_table.header.slots - 1u); }

uint RemoraHopsAt(uint home) {
  return remora_table.rows[RemoraHopRow(home, remora_table.header.slots)][home & 3u];
}

// The cell under a key, or RemoraNoCell(). Pixels leave the search together before they load it.
RemoraCell RemoraFind(uvec2 key) {
  uint home = RemoraHomeOf(key);
  uint hops = RemoraHopsAt(home);
  while (hops != 0u && remora_table.rows[2u * RemoraHop(home, uint(findLSB(hops)))].xy != key) {
    hops &= hops - 1u;
  }
  if (hops == 0u) return RemoraNoCell();
  uint slot = RemoraHop(home, uint(findLSB(hops)));
  return RemoraCellOfRows(remora_table.rows[2u * slot], remora_table.rows[2u * slot + 1u]);
}

#define REMORA_MAY_FIND(key) (RemoraHopsAt(RemoraHomeOf(key)) != 0u)
#include "remora_filter.glsl"

// The footprint that the client's views have at a position: the finest that they keep lit there.
// Zero if there is no view.
float RemoraViewFootprint(vec3 position_m) {
  float footprint_m = 0.0;
  for (uint i = 0u; i < remora_table.header.view_count; ++i) {
    vec4 view = remora_table.header.views[i];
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
  float cells_per_m = remora_table.header.cells_per_m;
  RemoraPlace place = RemoraLocate(position_m, remora_table.header.origin_cell,
                                   remora_table.header.offset_m, cells_per_m);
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

#endif
