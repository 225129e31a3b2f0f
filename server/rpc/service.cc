#include "server/rpc/service.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/transport/edit_limits.h"
#include "server/host/download.h"
#include "server/host/edit_request.h"
#include "server/host/log.h"
#include "server/rpc/asset_receiver.h"

namespace remora {
namespace {

// Larger chunks near gRPC's default limit of 4 MiB on a message; smaller ones cost more writes.
constexpr size_t kPullChunkBytes = 1 << 20;
// A bake reports each time that it has done this much more of the whole. Finer steps cost messages
// that no one can see; coarser ones make the figure jump.
constexpr double kPullProgressStep = 0.005;
// How long a link lasts unless its maker says, and at most. The protocol states both.
constexpr double kDefaultLinkS = 24 * 3600;
constexpr double kLongestLinkS = 366 * kDefaultLinkS;

void Reply(ServerCall& call, const ServerCall::Message& reply,
           const absl::Status& status = absl::OkStatus()) {
  if (status.ok()) call.SetReply(reply);
  call.End(status);
}

v1::WorldInfo DescribeWorld(const HostedWorld& world) {
  const v1::Stats stats = world.stats();
  v1::WorldInfo info;
  info.set_name(stats.world());
  info.set_scene(ValidUtf8(world.scene()->name));
  info.set_revision(stats.revision());
  info.set_clients(stats.clients());
  info.set_device_bytes(stats.device_bytes());
  return info;
}

}  // namespace

void Service::Sweep() {
  lasting_.Sweep(absl::Now());
  deadlines_.ForEach([now = StreamClock::now()](const auto& check) { check(now); });
  for (const std::shared_ptr<HostedWorld>& world : host_.worlds()) {
    world->SweepClients(absl::Now(), absl::Seconds(limits_.leave_s));
  }
  const std::lock_guard lock(uploads_mutex_);
  std::erase_if(last_uploads_, [](const auto& upload) { return upload.first->stopped(); });
}

void Service::RenewToken(ServerCall& call, const Admission& who,
                         const v1::RenewTokenRequest& /*request*/) {
  if (who.caller.client.empty()) {
    return call.End(absl::InvalidArgumentError("the call needs the header remora-client"));
  }
  const absl::StatusOr<uint32_t> streams = lasting_.Renew(who);
  v1::RenewTokenResponse response;
  response.set_streams(streams.value_or(0));
  Reply(call, response, streams.status());
}

void Service::MeasureDirect(ServerCall& call, const Admission& who,
                            const v1::DirectRequest& request) {
  const auto light = std::make_shared<v1::DirectLight>();
  who.world->MeasureDirect(request, light.get(),
                           [&call, light, slots = who.slots](const absl::Status& status) {
                             Reply(call, *light, status);
                           });
}

void Service::TraceReference(ServerCall& call, const Admission& who,
                             const v1::ReferenceRequest& request) {
  const auto rows = std::make_shared<v1::ReferenceRows>();
  who.world->TraceReference(
      request, rows.get(),
      [&call, rows, slots = who.slots](const absl::Status& status) { Reply(call, *rows, status); });
}

void Service::SubmitSamples(ServerCall& call, const Admission& who, const v1::SampleBatch& batch) {
  v1::SubmitCounts counts;
  const absl::Status status = who.world->publisher().SubmitSamples(batch, &counts);
  Reply(call, counts, status);
}

void Service::GetStats(ServerCall& call, const Admission& who, const v1::StatsRequest& request) {
  v1::Stats stats = who.world->stats();
  if (request.edit_notes()) who.world->ListEditNotes(stats);
  Reply(call, stats);
}

void Service::Edit(ServerCall& call, const Admission& who, const v1::EditBatch& batch) {
  // One player must not be able to fill the world's queue.
  absl::StatusOr<Gate::Slot> slot = Gate::Slot();
  if (const std::string& player = who.actor.player; !player.empty()) {
    slot = gate_.Occupy(absl::StrCat("waiting edits of player '", player, "'"), kMaxSlotsOfPlayer);
  }
  if (!slot.ok()) return call.End(slot.status());
  SubmitEdits(*who.world, who.actor, batch,
              [&call, slot](const absl::StatusOr<v1::EditResult>& outcome) {
                if (outcome.ok()) call.SetReply(*outcome);
                call.End(outcome.status());
              });
}

void Service::FindMissingAssets(ServerCall& call, const Admission& who, const v1::AssetIds& asked) {
  if (std::cmp_greater(asked.ids_size(), edit_limits::kAssetsAsked)) {
    return call.End(absl::OutOfRangeError(
        absl::StrCat("a call asks for ", edit_limits::kAssetsAsked, " assets at most")));
  }
  v1::AssetIds missing;
  for (const std::string& id : asked.ids()) {
    if (who.world->assets().Find(id) == nullptr) missing.add_ids(id);
  }
  Reply(call, missing);
}

void Service::ListWorlds(ServerCall& call, const Admission& who,
                         const v1::ListWorldsRequest& /*request*/) {
  v1::WorldList list;
  for (const std::shared_ptr<HostedWorld>& world : host_.worlds()) {
    const std::string& name = world->spec().name;
    if (who.grant.Names(name) && who.caller.world.value_or(name) == name) {
      *list.add_worlds() = DescribeWorld(*world);
    }
  }
  list.set_role(RoleName(who.grant.role));
  if (who.grant.expires != absl::InfiniteFuture()) {
    list.set_expires_unix_s(absl::ToUnixSeconds(who.grant.expires));
  }
  Reply(call, list);
}

void Service::Share(ServerCall& call, const Admission& who, const v1::ShareRequest& request) {
  const absl::StatusOr<std::string> page = page_url_(call.head());
  if (!page.ok()) return call.End(page.status());
  const double seconds = request.seconds() == 0 ? kDefaultLinkS : request.seconds();
  if (!(seconds > 0 && seconds <= kLongestLinkS)) {
    return call.End(absl::InvalidArgumentError("a link lasts from a second to 366 days"));
  }
  const std::string& world = who.world->spec().name;
  const absl::Time end =
      absl::UnixEpoch() +
      absl::Ceil(absl::Now() - absl::UnixEpoch() + absl::Seconds(seconds), absl::Seconds(1));
  const absl::StatusOr<Link> link =
      gate_.MakeLink(who.caller, request.edit() ? Role::kEditor : Role::kViewer, end);
  if (!link.ok()) return call.End(Refuse(call.head(), link.status()));
  v1::SharedLink shared;
  shared.set_url(absl::StrCat(*page, "#world=", world, "&token=", link->token));
  shared.set_token(link->token);
  shared.set_expires_unix_s(absl::ToUnixSeconds(link->expires));
  Reply(call, shared);
}

absl::Status Service::PutAssets(ServerCall& call, const Admission& who) {
  v1::PutAssetsResult result;
  AssetReceiver receiver(who.world->assets(), who.actor, result);
  for (v1::SceneChunk chunk; call.Read(&chunk);) {
    if (absl::Status status = receiver.Add(chunk); !status.ok()) return status;
  }
  if (absl::Status cause = call.interruption(); !cause.ok()) return cause;
  call.SetReply(result);
  return receiver.Finish();
}

absl::Status Service::GetScene(ServerCall& call, const Admission& who,
                               const v1::SceneRequest& request) {
  const auto send = [&](const std::vector<v1::SceneChunk>& chunks) {
    return std::ranges::all_of(chunks, [&](const auto& chunk) { return call.Write(chunk); });
  };
  const std::shared_ptr<const SceneSnapshot> scene = who.world->scene();
  if (request.asset_ids().empty() &&
      !send(scene->exporter.PackState(scene->editor, scene->revision))) {
    return call.interruption();
  }
  for (const std::string& id : request.asset_ids()) {
    const AssetRef uploaded = who.world->assets().Find(id);
    const absl::StatusOr<std::vector<v1::SceneChunk>> chunks =
        uploaded != nullptr ? ToChunks(id, uploaded->frame) : scene->exporter.PackAsset(id);
    if (!chunks.ok()) return chunks.status();
    if (!send(*chunks)) return call.interruption();
  }
  return absl::OkStatus();
}

absl::Status Service::PushScene(ServerCall& call, const Admission& who) {
  const std::shared_ptr<HostedWorld>& world = who.world;
  v1::PushRequest request;
  if (!call.Read(&request) || !request.has_offer()) {
    return absl::InvalidArgumentError("an upload must start with an offer");
  }
  std::unique_lock lock(uploads_mutex_);
  LastUploads earlier = last_uploads_[world];
  lock.unlock();
  earlier.good.merge(earlier.tried);
  const auto begin = [&] {
    const uint64_t limit_bytes = static_cast<uint64_t>(limits_.upload_mib) << 20;
    return Upload::Begin(request.offer(), earlier.good, limit_bytes, world->memory());
  };
  absl::StatusOr<Upload> upload = begin();
  if (IsOverBudget(upload.status())) {
    // The last upload's files only save sending, so they give way.
    earlier = {};
    lock.lock();
    last_uploads_.erase(world);
    lock.unlock();
    upload = begin();
  }
  if (!upload.ok()) return upload.status();

  v1::PushResponse response;
  response.mutable_wanted()->mutable_files()->Add(upload->wanted().begin(), upload->wanted().end());
  if (!call.Write(response)) return call.interruption();
  while (!upload->complete()) {
    if (!call.Read(&request) || request.data().empty()) {
      return absl::InvalidArgumentError("the upload ended before all its files had come");
    }
    if (absl::Status status = upload->Add(request.data()); !status.ok()) return status;
  }

  absl::StatusOr<v1::PushResponse::Result> result = upload->Install(*world);
  lock.lock();
  last_uploads_[world].tried = upload->contents();
  if (result.ok()) last_uploads_[world].good = upload->contents();
  lock.unlock();
  if (!result.ok()) return result.status();
  *response.mutable_result() = *std::move(result);
  // The scene is in, so the client hears so even if its token has lapsed since.
  call.SetReply(response);
  return absl::OkStatus();
}

absl::Status Service::PullCache(ServerCall& call, const Admission& who,
                                const v1::PullRequest& request) {
  if (!(request.seconds() >= 0)) return absl::InvalidArgumentError("seconds is negative");
  if (request.seconds() > limits_.bake_s) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the server bakes for ", limits_.bake_s, " s at most"));
  }

  v1::PullResponse response;
  const auto report = [&](double progress) {
    if (progress < response.progress() + kPullProgressStep) return call.interruption().ok();
    response.set_progress(progress);
    return call.Write(response);
  };
  const double seconds = request.seconds() > 0 ? request.seconds() : limits_.bake_s;
  const absl::StatusOr<std::string> file =
      BakeForDownload(*who.world, host_.device(), seconds, request.meshes(), report);
  if (!file.ok()) return file.status();

  response.set_size(file->size());
  for (size_t at = 0; call.Write(response); at += kPullChunkBytes) {
    if (at >= file->size()) return absl::OkStatus();
    response.set_data(file->substr(at, kPullChunkBytes));
  }
  return call.interruption();
}

absl::Status Service::CreateWorld(ServerCall& call, const Admission& who,
                                  const v1::CreateWorldRequest& request) {
  const auto world = host_.Create(*who.caller.world, request);
  if (world.ok()) call.SetReply(DescribeWorld(**world));
  return world.status();
}

absl::Status Service::RemoveWorld(ServerCall& call, const Admission& who,
                                  const v1::RemoveWorldRequest& /*request*/) {
  call.SetReply(v1::RemoveWorldResponse());
  return host_.Remove(*who.caller.world);
}

}  // namespace remora
