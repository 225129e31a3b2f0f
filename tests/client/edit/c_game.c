// The calls that do not block, and the worlds, as a C compiler sees them.
#include "remora/remora.h"

static void CountWorld(void* count, const RemoraWorldInfo* world) {
  *(int*)count += world->name[0] != 0;
}

// Makes a world, moves a new lamp of 90 cd to 3 m above a point, and removes the world again.
RemoraCode PlayFromC(const char* address, double timeout_s, int* worlds, float lux[2]) {
  const RemoraClientOptions options = {.address = address, .world = "match"};
  const RemoraEdit edits[] = {{.kind = kRemoraAddNode, .new_name = "Hand"},
                              {.kind = kRemoraAddLight,
                               .name = "Hand",
                               .fields = kRemoraFieldIntensity,
                               .light = {.intensity = 90}}};
  const RemoraSpot spot = {.position_m = {500, 0, 0}, .normal = {0, 1, 0}};
  const RemoraWorldOptions world = {.scene = "floor.glb", .cells = 4096};
  RemoraClient* client = NULL;
  RemoraTicket* added = NULL;
  RemoraTicket* measured = NULL;
  RemoraOutcome outcome = {0};
  RemoraFloat3 direct = {0};

  RemoraCode code = remora_create_world(&options, &world, timeout_s);
  const RemoraClientOptions all = {.address = address};
  if (code == kRemoraOk) code = remora_list_worlds(&all, timeout_s, CountWorld, worlds);
  if (code == kRemoraOk) code = remora_client_open(&options, &client);
  if (code == kRemoraOk) code = remora_client_wait_for_source(client, timeout_s);
  if (code == kRemoraOk) code = remora_client_queue(client, edits, 2, &added);
  if (code == kRemoraOk) code = remora_ticket_wait(added, timeout_s);
  if (code == kRemoraOk && remora_ticket_poll(added, &outcome)) {
    const RemoraTransform up = {.node = outcome.ids[0], .translation_m = {500, 3, 0}};
    code = remora_client_set_transforms(client, &up, 1, NULL);
  }
  if (code == kRemoraOk) code = remora_client_set_poses(client, NULL, 0, NULL);
  if (code == kRemoraOk) code = remora_client_flush(client, timeout_s);
  if (code == kRemoraOk) code = remora_client_take_edit_error(client);
  if (code == kRemoraOk) code = remora_client_wait_for_direct(client, &spot, 1, timeout_s, &direct);
  if (code == kRemoraOk) code = remora_client_measure_direct(client, &spot, 1, &measured);
  if (code == kRemoraOk) code = remora_ticket_wait(measured, timeout_s);
  remora_client_close(client);  // Tickets outlive it.
  if (code == kRemoraOk && remora_ticket_poll(measured, &outcome)) {
    lux[0] = direct.y;
    lux[1] = outcome.direct_lux[0].y;
  }
  remora_ticket_release(added);
  remora_ticket_release(measured);
  return code == kRemoraOk ? remora_remove_world(&options, timeout_s) : code;
}
