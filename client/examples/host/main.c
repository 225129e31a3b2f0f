// An engine on any graphics API, in C. It joins a server, keeps its own copy of the table, makes
// every material glow with NITS cd/m², and prints the light on a floor before and after:
//
//   $ remora-host-example HOST:PORT NITS X Y Z
//   before: R G B lux
//   after: R G B lux
//
// In a closed room of one albedo, the light after is pi NITS / (1 - albedo).
#include <remora/remora_host.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kFramesPerS = 60, kTimeoutS = 120 };

typedef struct Engine {
  RemoraClient* client;
  RemoraHostMirror* mirror;
  unsigned char* table;  // Stands for a buffer on the GPU.
} Engine;

static bool Fail(const char* why) {
  fprintf(stderr, "%s\n", why);
  return false;
}

static bool Succeeded(RemoraCode code) { return code == kRemoraOk || Fail(remora_last_error()); }

// Once: connect, say where light is wanted, and make a buffer of zeros.
static bool Start(Engine* engine, const char* address, const RemoraSpot* spot) {
  const RemoraClientOptions options = {.address = address};
  if (!Succeeded(remora_client_open(&options, &engine->client)) ||
      !Succeeded(remora_client_wait_for_source(engine->client, kTimeoutS)) ||
      !Succeeded(remora_client_set_spots(engine->client, spot, 1)) ||
      !Succeeded(remora_host_mirror_create(engine->client, NULL, &engine->mirror))) {
    return false;
  }
  engine->table = calloc(remora_host_mirror_latest(engine->mirror)->table.size, 1);
  return engine->table != NULL || Fail("out of memory");
}

// Every frame: copy what changed. A real engine also sets its camera as a view, and then draws.
static const RemoraHostUpdate* RunFrame(Engine* engine, RemoraDouble3 origin_m) {
  const RemoraHostFrame frame = {.origin_m = origin_m};
  const RemoraHostUpdate* update = remora_host_mirror_update(engine->mirror, &frame);
  const unsigned char* bytes = update->table.bytes;
  for (size_t i = 0; i < update->table.changed_count; ++i) {
    const RemoraByteRange range = update->table.changed[i];
    memcpy(engine->table + range.offset, bytes + range.offset, range.size);
  }
  return update;
}

// Runs frames until the light is final and the engine's copy has all of it.
static bool Settle(Engine* engine, RemoraDouble3 origin_m) {
  for (int waited_frames = 0; waited_frames < kTimeoutS * kFramesPerS;) {
    const RemoraCode code = remora_client_wait(engine->client, 1.0 / kFramesPerS);
    if (code == kRemoraDeadlineExceeded) {
      ++waited_frames;
    } else if (!Succeeded(code)) {
      return false;
    }
    const RemoraHostUpdate* update = RunFrame(engine, origin_m);
    if (code == kRemoraOk && update->up_to_date) {
      return memcmp(engine->table, update->table.bytes, update->table.size) == 0 ||
             Fail("the engine's copy differs from the table");
    }
  }
  return Fail("the light did not settle in time");
}

// A shader would call RemoraSample on the engine's copy. This is the same look-up on the CPU.
static bool PrintLight(const Engine* engine, const RemoraSpot* spot, const char* when) {
  RemoraReading reading;
  remora_client_lookup(engine->client, spot, NULL, &reading);
  if (!reading.found) return Fail("no surface faces up at that point");
  const RemoraFloat3 lux = reading.irradiance_lux;
  printf("%s: %.1f %.1f %.1f lux\n", when, lux.x, lux.y, lux.z);
  return true;
}

static bool SetGlow(Engine* engine, float nits) {
  const RemoraScene* scene = NULL;
  RemoraCode code = remora_client_wait_for_scene(engine->client, kTimeoutS, NULL, &scene);
  for (size_t i = 0; code == kRemoraOk && i < scene->material_count; ++i) {
    const RemoraEdit edit = {.kind = kRemoraSetMaterial,
                             .id = scene->materials[i].id,
                             .fields = kRemoraFieldEmission,
                             .material = {.emission_nits = {nits, nits, nits}}};
    code = remora_client_apply(engine->client, &edit, 1, kTimeoutS, NULL, NULL);
  }
  remora_scene_release(scene);
  return Succeeded(code);
}

static bool ReadNumber(const char* text, double* number) {
  char* end = NULL;
  *number = strtod(text, &end);
  return end != text && *end == '\0';
}

int main(int argc, char** argv) {
  double nits = 0;
  RemoraSpot spot = {.normal = {0, 1, 0}};
  if (argc != 6 || !ReadNumber(argv[2], &nits) || !ReadNumber(argv[3], &spot.position_m.x) ||
      !ReadNumber(argv[4], &spot.position_m.y) || !ReadNumber(argv[5], &spot.position_m.z)) {
    Fail("Usage: remora-host-example HOST:PORT NITS X Y Z");
    return 2;
  }
  Engine engine = {0};
  const bool ok = Start(&engine, argv[1], &spot) && Settle(&engine, spot.position_m) &&
                  PrintLight(&engine, &spot, "before") && SetGlow(&engine, (float)nits) &&
                  Settle(&engine, spot.position_m) && PrintLight(&engine, &spot, "after");
  free(engine.table);
  remora_host_mirror_destroy(engine.mirror);
  remora_client_close(engine.client);
  return ok ? 0 : 1;
}
