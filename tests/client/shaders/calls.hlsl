// calls.comp in HLSL.
StructuredBuffer<uint4> table : register(t0);
StructuredBuffer<uint> probes : register(t1);
StructuredBuffer<float4> queries : register(t2);
RWStructuredBuffer<float4> answers : register(u3);

#define REMORA_LOAD_ROW(i) table[i]
#define REMORA_LOAD_PROBE_WORD(i) probes[i]
#include "remora.hlsl"

[numthreads(64, 1, 1)]
void main(uint i : SV_DispatchThreadID) {
  float4 at = queries[3 * i];
  float3 normal = queries[3 * i + 1].xyz;
  float4 towards = queries[3 * i + 2];
  RemoraLight light = RemoraSample(at.xyz, normal, towards.xyz);
  answers[7 * i] = float4(light.irradiance, 0);
  answers[7 * i + 1] =
      float4(float(light.found), light.level, light.confidence, RemoraViewFootprint(at.xyz));
  answers[7 * i + 2] = float4(RemoraSampleAt(at.xyz, normal, towards.xyz, at.w).irradiance, 0);
  answers[7 * i + 3] = float4(RemoraSampleAir(at.xyz, towards.xyz).irradiance, 0);
  answers[7 * i + 4] = float4(RemoraReflect(at.xyz, normal, towards.xyz, towards.w), 0);
  answers[7 * i + 5] = float4(RemoraReflectAt(at.xyz, normal, towards.xyz, towards.w, at.w), 0);
  answers[7 * i + 6] = float4(RemoraReflectLit(at.xyz, normal, towards.xyz, towards.w, light), 0);
}
