// Only compiled: a pixel shader with the table in a texture, and no reflections.
Texture2D<uint4> table : register(t0);

#define REMORA_LOAD_ROW(i) table.Load(int3((i) & 4095u, (i) >> 12, 0))
#include "remora.hlsl"

float4 main(float3 position : POSITION, float3 normal : NORMAL) : SV_Target {
  return float4(RemoraSample(position, normal, normal).irradiance, 1);
}
