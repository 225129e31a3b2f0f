#include "client/c_api.h"

#include <algorithm>

#include "client/client_impl.h"
#include "remora/asset_loader.h"
#include "remora/mirror.h"
#include "remora/reference.h"
#include "remora/remora_vulkan.h"
#include "remora/sky.h"
#include "remora/worlds.h"

struct RemoraTicket {
  remora::Ticket ticket;
};

struct RemoraAssetLoader {
  remora::AssetLoader loader;
};

struct RemoraReference {
  remora::Reference reference;
};

struct RemoraMirror {
  remora::Mirror mirror;
};

namespace {

using remora::Result;
using remora::Status;
using remora::c_api::HandOver;
using remora::c_api::NullArgument;
using remora::c_api::Report;

thread_local std::string last_error;

// As Report, for a call that gives a ticket, which the caller may not want.
template <typename Call>
RemoraCode ReportTicket(RemoraTicket** ticket, const Call& call) {
  if (ticket != nullptr) *ticket = nullptr;
  return Report(
      [&] { return ticket != nullptr ? HandOver(call(), ticket) : Status(call().status()); });
}

remora::Ticket TicketOf(const RemoraTicket* ticket) {
  return ticket != nullptr ? ticket->ticket : remora::Ticket();
}

struct AcquiredScene : RemoraScene {
  std::shared_ptr<const RemoraScene> owner;
};

// Fills those of the caller's places that are not null.
Status Unpack(const Result<remora::EditReceipt>& receipt, uint32_t* ids, uint64_t* revision,
              RemoraUndo** undo) {
  if (!receipt.ok()) return receipt.status();
  if (ids != nullptr) std::ranges::copy(receipt->ids, ids);
  if (revision != nullptr) *revision = receipt->revision;
  if (undo != nullptr) *undo = new RemoraUndo(*receipt->undo);
  return {};
}

}  // namespace

void remora::c_api::SetLastError(const std::string& message) { last_error = message; }

const char* remora_last_error() { return last_error.c_str(); }

RemoraCode remora_client_open(const RemoraClientOptions* options, RemoraClient** client) {
  *client = nullptr;
  return Report([&] { return HandOver(remora::Client::Open(*options), client); });
}

void remora_client_close(RemoraClient* client) { delete client; }

RemoraCode remora_client_set_views(RemoraClient* client, const RemoraView* views, size_t count) {
  return Report([&] { return client->client.SetViews({views, count}); });
}

RemoraCode remora_client_set_spots(RemoraClient* client, const RemoraSpot* spots, size_t count) {
  return Report([&] { return client->client.SetSpots({spots, count}); });
}

void remora_client_set_bytes_per_second(RemoraClient* client, uint32_t bytes_per_s) {
  client->client.SetBytesPerSecond(bytes_per_s);
}

RemoraCode remora_client_submit_rays(RemoraClient* client, const RemoraRay* rays, size_t count) {
  return Report([&] { return client->client.SubmitRays({rays, count}); });
}

RemoraCode remora_client_submit_samples(RemoraClient* client, const RemoraLightSample* samples,
                                        size_t count, uint64_t revision) {
  return Report([&] { return client->client.SubmitSamples({samples, count}, revision); });
}

RemoraCode remora_client_queue(RemoraClient* client, const RemoraEdit* edits, size_t count,
                               RemoraTicket** ticket) {
  return ReportTicket(ticket, [&] { return client->client.Queue({edits, count}); });
}

RemoraCode remora_client_set_transforms(RemoraClient* client, const RemoraTransform* transforms,
                                        size_t count, RemoraTicket** ticket) {
  return ReportTicket(ticket, [&] { return client->client.SetTransforms({transforms, count}); });
}

RemoraCode remora_client_set_poses(RemoraClient* client, const RemoraNodePose* poses, size_t count,
                                   RemoraTicket** ticket) {
  return ReportTicket(ticket, [&] { return client->client.SetPoses({poses, count}); });
}

RemoraCode remora_client_measure_direct(RemoraClient* client, const RemoraSpot* spots, size_t count,
                                        RemoraTicket** ticket) {
  return ReportTicket(ticket, [&] { return client->client.MeasureDirect({spots, count}); });
}

RemoraCode remora_client_renew_token(RemoraClient* client, const char* token,
                                     RemoraTicket** ticket) {
  return ReportTicket(ticket, [&] { return client->client.RenewToken(token); });
}

int remora_ticket_poll(const RemoraTicket* ticket, RemoraOutcome* outcome) {
  const remora::Ticket polled = TicketOf(ticket);
  const bool done = polled.done();
  if (outcome != nullptr) *outcome = polled.outcome();
  return done;
}

RemoraCode remora_ticket_wait(const RemoraTicket* ticket, double timeout_s) {
  return Report([&] { return TicketOf(ticket).Wait(timeout_s); });
}

void remora_ticket_release(RemoraTicket* ticket) { delete ticket; }

RemoraCode remora_client_take_edit_error(RemoraClient* client) {
  return Report([&] { return client->client.TakeEditError(); });
}

RemoraCode remora_client_flush(const RemoraClient* client, double timeout_s) {
  return Report([&] { return client->client.Flush(timeout_s); });
}

RemoraCode remora_client_apply(RemoraClient* client, const RemoraEdit* edits, size_t count,
                               double timeout_s, uint32_t* ids, uint64_t* revision) {
  return Report([&] {
    const Result<uint64_t> applied =
        client->client.Apply({edits, count}, {ids, ids != nullptr ? count : 0}, timeout_s);
    if (applied.ok() && revision != nullptr) *revision = *applied;
    return applied.status();
  });
}

RemoraCode remora_client_apply_undoable(RemoraClient* client, const RemoraEdit* edits, size_t count,
                                        double timeout_s, uint32_t* ids, uint64_t* revision,
                                        RemoraUndo** undo) {
  if (undo != nullptr) *undo = nullptr;
  return Report([&] {
    return Unpack(client->client.ApplyUndoable({edits, count}, timeout_s), ids, revision, undo);
  });
}

RemoraCode remora_client_undo(RemoraClient* client, const RemoraUndo* undo, double timeout_s,
                              uint64_t* revision, RemoraUndo** redo) {
  if (redo != nullptr) *redo = nullptr;
  return Report(
      [&] { return Unpack(client->client.Undo(*undo, timeout_s), nullptr, revision, redo); });
}

void remora_undo_release(RemoraUndo* undo) { delete undo; }

const RemoraScene* remora_client_acquire_scene(const RemoraClient* client) {
  const std::shared_ptr<const RemoraScene> scene = client->client.scene();
  return scene != nullptr ? new AcquiredScene{*scene, scene} : nullptr;
}

RemoraCode remora_client_wait_for_scene(const RemoraClient* client, double timeout_s,
                                        const RemoraScene* known, const RemoraScene** scene) {
  *scene = nullptr;
  return Report([&] {
    const auto next = client->client.WaitForScene(timeout_s, known);
    if (next.ok()) *scene = new AcquiredScene{**next, *next};
    return next.status();
  });
}

void remora_scene_release(const RemoraScene* scene) {
  delete static_cast<const AcquiredScene*>(scene);
}

RemoraCode remora_scene_save_edits(const RemoraScene* scene, const char* path) {
  return Report([&] { return remora::SaveEdits(*scene, path); });
}

void remora_client_lookup(const RemoraClient* client, const RemoraSpot* spot,
                          const RemoraFloat3* shading_normal, RemoraReading* reading) {
  *reading =
      client->client.Lookup(*spot, shading_normal != nullptr ? *shading_normal : RemoraFloat3{});
}

void remora_client_reflect(const RemoraClient* client, const RemoraSpot* spot,
                           RemoraFloat3 direction, float roughness, RemoraFloat3* radiance_nits) {
  *radiance_nits = client->client.Reflect(*spot, direction, roughness);
}

RemoraCode remora_client_wait_for_direct(RemoraClient* client, const RemoraSpot* spots,
                                         size_t count, double timeout_s, RemoraFloat3* direct_lux) {
  return Report([&] {
    if (direct_lux == nullptr && count > 0) return NullArgument("direct_lux");
    const auto measured = client->client.WaitForDirect({spots, count}, timeout_s);
    if (measured.ok()) std::ranges::copy(*measured, direct_lux);
    return measured.status();
  });
}

float remora_client_footprint_at(const RemoraClient* client, RemoraDouble3 position_m) {
  return client->client.FootprintAt(position_m);
}

void remora_client_state(const RemoraClient* client, RemoraClientState* state) {
  *state = client->client.state();
}

RemoraCode remora_client_status(const RemoraClient* client) {
  return Report([&] { return client->client.status(); });
}

RemoraCode remora_client_wait(const RemoraClient* client, double timeout_s) {
  return Report([&] { return client->client.Wait(timeout_s); });
}

RemoraCode remora_client_wait_for_source(const RemoraClient* client, double timeout_s) {
  return Report([&] { return client->client.WaitForSource(timeout_s); });
}

RemoraCode remora_list_worlds(const RemoraClientOptions* server, double timeout_s,
                              RemoraWorldReceiver receive, void* user) {
  return Report([&] {
    if (server == nullptr) return NullArgument("server");
    if (receive == nullptr) return NullArgument("receive");
    const auto worlds = remora::ListWorlds(*server, timeout_s);
    if (!worlds.ok()) return worlds.status();
    for (const remora::WorldSummary& world : *worlds) {
      const RemoraWorldInfo info{world.name.c_str(), world.scene.c_str(), world.revision,
                                 world.clients, world.device_bytes};
      receive(user, &info);
    }
    return Status();
  });
}

RemoraCode remora_create_world(const RemoraClientOptions* server, const RemoraWorldOptions* options,
                               double timeout_s) {
  return Report([&] {
    if (server == nullptr) return NullArgument("server");
    return remora::CreateWorld(*server, options != nullptr ? *options : RemoraWorldOptions{},
                               timeout_s);
  });
}

RemoraCode remora_remove_world(const RemoraClientOptions* server, double timeout_s) {
  return Report([&] {
    return server != nullptr ? remora::RemoveWorld(*server, timeout_s) : NullArgument("server");
  });
}

RemoraCode remora_reference_start(const RemoraClient* client, const RemoraSceneCamera* camera,
                                  uint32_t width, uint32_t height, uint32_t matte,
                                  RemoraReference** reference) {
  *reference = nullptr;
  return Report([&] {
    if (camera == nullptr) return NullArgument("camera");
    return HandOver(remora::Reference::Start(client->client, *camera, width, height, matte != 0),
                    reference);
  });
}

void remora_reference_destroy(RemoraReference* reference) { delete reference; }

RemoraCode remora_reference_read(const RemoraReference* reference, float* rgb_nits, size_t count,
                                 RemoraReferenceProgress* progress) {
  return Report([&] {
    const Result<RemoraReferenceProgress> read = reference->reference.Read({rgb_nits, count});
    if (read.ok() && progress != nullptr) *progress = *read;
    return read.status();
  });
}

RemoraCode remora_asset_loader_create(const RemoraClient* client, RemoraAssetLoader** loader) {
  *loader = nullptr;
  return Report([&] {
    *loader = new RemoraAssetLoader{remora::AssetLoader(client->client)};
    return Status();
  });
}

void remora_asset_loader_destroy(RemoraAssetLoader* loader) { delete loader; }

RemoraCode remora_asset_loader_fetch(RemoraAssetLoader* loader, const RemoraScene* scene,
                                     const uint32_t* assets, size_t count,
                                     RemoraAssetReceiver receive, void* user) {
  const auto forward = [&](const RemoraAsset& asset) {
    const RemoraCode code = receive(user, &asset);
    return code == kRemoraOk ? Status() : Status(code, "the receiver refused an asset");
  };
  return Report([&] { return loader->loader.Fetch(*scene, {assets, count}, forward); });
}

float remora_asset_loader_progress(const RemoraAssetLoader* loader) {
  return loader->loader.progress();
}

void remora_asset_loader_cancel(RemoraAssetLoader* loader) { loader->loader.Cancel(); }

RemoraCode remora_mirror_create(RemoraClient* client, const RemoraMirrorOptions* options,
                                RemoraMirror** mirror) {
  *mirror = nullptr;
  return Report([&] { return HandOver(remora::Mirror::Create(client->client, *options), mirror); });
}

void remora_mirror_destroy(RemoraMirror* mirror) { delete mirror; }

VkDescriptorBufferInfo remora_mirror_descriptor(const RemoraMirror* mirror) {
  return mirror->mirror.descriptor();
}

VkDescriptorBufferInfo remora_mirror_reflection_descriptor(const RemoraMirror* mirror) {
  return mirror->mirror.reflection_descriptor();
}

void remora_mirror_update(RemoraMirror* mirror, const RemoraFrame* frame) {
  mirror->mirror.Update(*frame);
}

RemoraCode remora_mirror_gather_misses(RemoraMirror* mirror, VkCommandBuffer commands,
                                       const RemoraGBuffer* gbuffer) {
  return Report([&] { return mirror->mirror.GatherMisses(commands, *gbuffer); });
}

void remora_mirror_stats(const RemoraMirror* mirror, RemoraMirrorStats* stats) {
  *stats = mirror->mirror.stats();
}

struct RemoraSkyModel {
  remora::SkyModel model;
};

RemoraCode remora_sky_model_create(RemoraSkyModel** model) {
  *model = nullptr;
  return Report([&] {
    *model = new RemoraSkyModel;
    return Status();
  });
}

void remora_sky_model_destroy(RemoraSkyModel* model) { delete model; }

RemoraCode remora_sky_model_update(RemoraSkyModel* model, const RemoraScene* scene,
                                   const RemoraLightValues* sun) {
  return Report([&] { return model->model.Update(*scene, sun); });
}

void remora_sky_model_daylight(const RemoraSkyModel* model, RemoraDaylight* daylight) {
  *daylight = model->model.daylight();
}

void remora_sky_model_radiance(const RemoraSkyModel* model, RemoraFloat3 direction,
                               RemoraFloat3* nits) {
  *nits = model->model.Radiance(direction);
}

RemoraCode remora_sky_model_draw(const RemoraSkyModel* model, uint32_t width, uint32_t height,
                                 float* rgb, size_t count) {
  return Report([&] { return model->model.Draw(width, height, {rgb, count}); });
}

void remora_sky_model_sunlight_share(float elevation_rad, float haze, RemoraFloat3* share) {
  *share = remora::SkyModel::SunlightShare(elevation_rad, haze);
}
