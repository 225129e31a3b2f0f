// calls.comp in Metal, as a program for the CPU: see metal/metal_stdlib. It reads its buffers from
// files, and prints the bytes of the answers.
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "remora.metal"

template <typename Table, typename Probes>
void Call(Table table, Probes probes, const device float4* query, thread float4* answers) {
  float4 at = query[0];
  float3 normal = query[1].xyz;
  float4 towards = query[2];
  RemoraLight light = RemoraSample(table, at.xyz, normal, towards.xyz);
  answers[0] = float4(light.irradiance, 0.0f);
  answers[1] =
      float4(float(light.found), light.level, light.confidence, RemoraViewFootprint(table, at.xyz));
  answers[2] = float4(RemoraSampleAt(table, at.xyz, normal, towards.xyz, at.w).irradiance, 0.0f);
  answers[3] = float4(RemoraSampleAir(table, at.xyz, towards.xyz).irradiance, 0.0f);
  answers[4] = float4(RemoraReflect(table, probes, at.xyz, normal, towards.xyz, towards.w), 0.0f);
  answers[5] =
      float4(RemoraReflectAt(table, probes, at.xyz, normal, towards.xyz, towards.w, at.w), 0.0f);
  answers[6] =
      float4(RemoraReflectLit(table, probes, at.xyz, normal, towards.xyz, towards.w, light), 0.0f);
}

struct Buffer {
  explicit Buffer(const char* path) {
    FILE* file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END) != 0) abort();
    size = ftell(file);
    bytes = malloc(size);
    rewind(file);
    if (fread(bytes, 1, size, file) != size) abort();
    fclose(file);
  }

  template <typename T>
  const device T* as() const { return (const device T*)bytes; }
  template <metal::access Access>
  metal::texture2d<uint, Access> texture() const { return {as<uint4>(), 1000}; }

  void* bytes;
  size_t size;
};

// calls buffers|textures TABLE PROBES QUERIES
int main(int, char** arguments) {
  const Buffer table(arguments[2]), probes(arguments[3]), queries(arguments[4]);
  for (size_t row = 0; row < queries.size / sizeof(float4); row += 3) {
    float4 answers[7];
    if (strcmp(arguments[1], "textures") == 0) {
      Call(table.texture<metal::access::sample>(), probes.texture<metal::access::read>(),
           queries.as<float4>() + row, answers);
    } else {
      Call(table.as<uint4>(), probes.as<uint>(), queries.as<float4>() + row, answers);
    }
    fwrite(answers, sizeof(answers), 1, stdout);
  }
}
