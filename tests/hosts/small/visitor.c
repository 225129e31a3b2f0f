// Uses the small library as an engine would: from threads that come and go, and with paths in UTF-8
// while the program's own code page is another. check.sh makes the files, and judges the light.
#include <pthread.h>
#include <remora/remora.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FOLDER "свет 光"
#define CHECK(condition) Check(condition, #condition)

enum { kTimeoutS = 150, kThreads = 20 };

static void Check(int holds, const char* condition) {
  if (holds) return;
  fprintf(stderr, "not true: %s\nthe last error: %s\n", condition, remora_last_error());
  exit(1);
}

static RemoraReading ReadFloor(RemoraClient* client) {
  const RemoraSpot spot = {.position_m = {0, -0.5, 0}, .normal = {0, 1, 0}};
  CHECK(remora_client_set_spots(client, &spot, 1) == kRemoraOk);
  CHECK(remora_client_wait(client, kTimeoutS) == kRemoraOk);
  RemoraReading reading;
  remora_client_lookup(client, &spot, NULL, &reading);
  return reading;
}

static void Print(const char* source, RemoraReading reading) {
  const RemoraFloat3 lux = reading.irradiance_lux;
  printf("%s: %f %f %f lux\n", source, lux.x, lux.y, lux.z);
}

static void ExpectRefusal(const char* path, RemoraCode code) {
  const RemoraClientOptions options = {.baked_file = path};
  RemoraClient* client = NULL;
  CHECK(remora_client_open(&options, &client) == code);
  CHECK(strstr(remora_last_error(), FOLDER) != NULL);
}

static void* VisitFile(void* reading) {
  ExpectRefusal(FOLDER "/missing.remora", kRemoraNotFound);
  ExpectRefusal(FOLDER "/not UTF-8 \xff", kRemoraNotFound);
  ExpectRefusal(FOLDER "/tls.crt", kRemoraInvalidArgument);
  ExpectRefusal(FOLDER, kRemoraInvalidArgument);
  const RemoraClientOptions options = {.baked_file = FOLDER "/box.remora"};
  RemoraClient* client = NULL;
  CHECK(remora_client_open(&options, &client) == kRemoraOk);
  *(RemoraReading*)reading = ReadFloor(client);
  remora_client_close(client);
  return NULL;
}

static void VisitServer(const char* address) {
  const RemoraClientOptions options = {.address = address, .ca_file = FOLDER "/tls.crt"};
  RemoraClient* client = NULL;
  CHECK(remora_client_open(&options, &client) == kRemoraOk);
  const RemoraScene* scene = NULL;
  CHECK(remora_client_wait_for_scene(client, kTimeoutS, NULL, &scene) == kRemoraOk);
  const RemoraEdit edit = {.kind = kRemoraSetMaterial,
                           .id = scene->materials[0].id,
                           .fields = kRemoraFieldEmission,
                           .material = {.emission_nits = {40, 40, 40}}};
  CHECK(remora_client_apply(client, &edit, 1, kTimeoutS, NULL, NULL) == kRemoraOk);
  Print("served", ReadFloor(client));

  RemoraClientState state;
  remora_client_state(client, &state);
  CHECK(state.connections == 1);  // A mismatch would have made it connect again.
  CHECK(remora_scene_save_edits(scene, FOLDER "/edits.json") == kRemoraOk);
  CHECK(remora_scene_save_edits(scene, FOLDER "/missing/edits.json") == kRemoraNotFound);
  CHECK(remora_scene_save_edits(scene, FOLDER) == kRemoraInvalidArgument);
  remora_scene_release(scene);
  remora_client_close(client);
}

static void PrintWhyUnreachable(const char* address) {
  const RemoraClientOptions options = {.address = address};
  RemoraClient* client = NULL;
  CHECK(remora_client_open(&options, &client) == kRemoraOk);
  while (remora_client_status(client) == kRemoraOk) remora_client_wait(client, 0.1);
  puts(remora_last_error());
  remora_client_close(client);
}

int main(int argc, char** argv) {
  if (argc == 3 && strcmp(argv[1], "--stopped") == 0) {
    PrintWhyUnreachable(argv[2]);
    return 0;
  }
  CHECK(argc == 2);
  RemoraReading baked;
  for (int i = 0; i < kThreads; ++i) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, VisitFile, &baked) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
  }
  Print("baked", baked);
  VisitServer(argv[1]);
  return 0;
}
