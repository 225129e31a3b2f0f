#include "server/rpc/service.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "proto/transport/edit_limits.h"
#include "server/host/download.h"
#include "server/host/edit_request.h"
#include "server/host/log.h"
#include "server/rpc/asset_receiver.h"

namespace remora {
namespace {

// Limits that docs/server.md states. Lower ones would refuse honest callers; higher ones would let
// a few take the server's slots, threads and memory, or hold up a tick.
constexpr int kMaxSlotsOfPlayer = 8;
constexpr int kMaxAssetUploads = 64;
constexpr int kMaxMeasurements = 1024;
constexpr int kMaxSceneDownloads = 64;
constexpr int kMaxUploads = 4;

// Larger chunks near gRPC's default limit of 4 MiB on a message; smaller ones cost more writes.
constexpr size_t kPullChunkBytes = 1 << 20;
// A bake reports each time that it has done this much more of the whole. Finer steps cost messages
// that no one can see; coarser ones make the figure jump.
constexpr double kPullProgressStep = 0.005;

absl::StatusOr<Caller> ReadCaller(const grpc::ServerContextBase& context) {
  Caller caller;
  caller.peer = context.peer();
  for (const auto& [key, value] : context.client_metadata()) {
    const std::string text(value.data(), value.size());
    if (key == "authorization" && absl::StartsWithIgnoreCase(text, "bearer ")) {
      caller.token = text.substr(7);
    } else if (key == "remora-world") {
      // A proxy might have routed on the other one.
      if (caller.world) return absl::InvalidArgumentError("the call names two worlds");
      caller.world = text;
    } else if (key == "remora-client") {
      if (text.size() < 16 || text.size() > 64 || !std::ranges::all_of(text, absl::ascii_isalnum)) {
        return absl::InvalidArgumentError("remora-client must be 16 to 64 letters and digits");
      }
      caller.client = text;
    }
  }
  return caller;
}

grpc::ServerUnaryReactor* Answer(grpc::CallbackServerContext* context, const absl::Status& status) {
  grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
  reactor->Finish(ToGrpc(status));
  return reactor;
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

absl::StatusOr<Admission> Service::Admit(const grpc::ServerContextBase& context,
                                         const Needs& needs) {
  absl::StatusOr<Admission> admission = Examine(context, needs);
  if (!admission.ok()) {
    gate_.CountRefusal(admission.status());
    Log(Severity::kDebug, "",
        absl::StrCat("refused ", context.peer(), ": ", admission.status().message()));
  }
  return admission;
}

absl::StatusOr<Admission> Service::Examine(const grpc::ServerContextBase& context,
                                           const Needs& needs) {
  absl::StatusOr<Caller> caller = ReadCaller(context);
  if (!caller.ok()) return caller.status();
  if (!caller->world && needs.scope != Needs::Scope::kServer) caller->world = kDefaultWorld;
  absl::StatusOr<Grant> grant = gate_.Admit(*caller, needs.role, needs.request_bytes);
  if (!grant.ok()) return grant.status();
  if (!serving_) return absl::UnavailableError("the server is starting or stopping");

  Admission admission{*std::move(caller), *std::move(grant), nullptr, {}};
  const std::string& subject = admission.grant.subject;
  const std::string& client = admission.caller.client;
  admission.actor = {admission.grant.role == Role::kPlayer ? subject : "",
                     client.empty() ? "" : LeaseOf(subject, client), limits_.quota};
  if (needs.scope == Needs::Scope::kWorld) {
    absl::StatusOr<std::shared_ptr<HostedWorld>> world = host_.Find(*admission.caller.world);
    if (!world.ok()) return world.status();
    admission.world = *std::move(world);
  }
  if (needs.slot == nullptr) return admission;
  std::vector<std::pair<std::string, int>> limits = {{needs.slot, needs.slots}};
  // One player's token must not be able to take all the slots.
  if (!subject.empty()) {
    limits.emplace_back(absl::StrCat(needs.slot, " of player '", subject, "'"), kMaxSlotsOfPlayer);
  }
  for (const auto& [what, limit] : limits) {
    absl::StatusOr<Gate::Slot> slot = gate_.Occupy(what, limit);
    if (!slot.ok()) return slot.status();
    admission.slots.push_back(*std::move(slot));
  }
  return admission;
}

void Service::Sweep(bool tokens_changed) {
  streams_.Sweep(tokens_changed);
  for (const std::shared_ptr<HostedWorld>& world : host_.worlds()) {
    world->SweepClients(absl::Now(), absl::Seconds(limits_.leave_s));
  }
  const std::lock_guard lock(uploads_mutex_);
  std::erase_if(last_uploads_, [](const auto& upload) { return upload.first->stopped(); });
}

GrpcStreams::Reactor* Service::Subscribe(Context* context) {
  return streams_.Open(
      context,
      Admit(*context, {.role = Role::kViewer, .slot = "clients", .slots = limits_.clients}));
}

Service::Reply* Service::RenewToken(Context* context, const v1::RenewTokenRequest* request,
                                    v1::RenewTokenResponse* response) {
  const auto call = Admit(*context, {Role::kViewer, request->ByteSizeLong()});
  if (!call.ok()) return Answer(context, call.status());
  if (call->caller.client.empty()) {
    return Answer(context, absl::InvalidArgumentError("the call needs the header remora-client"));
  }
  const absl::StatusOr<uint32_t> streams = streams_.Renew(*call);
  response->set_streams(streams.value_or(0));
  return Answer(context, streams.status());
}

Service::Reply* Service::MeasureDirect(Context* context, const v1::DirectRequest* request,
                                       v1::DirectLight* light) {
  const auto call = Admit(*context, {Role::kViewer, request->ByteSizeLong(), Needs::Scope::kWorld,
                                     "measurements", kMaxMeasurements});
  if (!call.ok()) return Answer(context, call.status());
  Reply* reply = context->DefaultReactor();
  call->world->MeasureDirect(
      *request, light,
      [reply, slots = call->slots](const absl::Status& status) { reply->Finish(ToGrpc(status)); });
  return reply;
}

Service::Reply* Service::SubmitSamples(Context* context, const v1::SampleBatch* batch,
                                       v1::SubmitCounts* counts) {
  const auto call = Admit(*context, {Role::kContributor, batch->ByteSizeLong()});
  return Answer(context,
                call.ok() ? call->world->publisher().SubmitSamples(*batch, counts) : call.status());
}

Service::Reply* Service::GetStats(Context* context, const v1::StatsRequest* request,
                                  v1::Stats* stats) {
  const auto call = Admit(*context, {Role::kViewer, request->ByteSizeLong()});
  if (call.ok()) *stats = call->world->stats();
  return Answer(context, call.status());
}

Service::Reply* Service::Edit(Context* context, const v1::EditBatch* batch,
                              v1::EditResult* result) {
  const auto call = Admit(*context, {Role::kPlayer, batch->ByteSizeLong()});
  if (!call.ok()) return Answer(context, call.status());
  // One player must not be able to fill the world's queue.
  absl::StatusOr<Gate::Slot> slot = Gate::Slot();
  if (const std::string& player = call->actor.player; !player.empty()) {
    slot = gate_.Occupy(absl::StrCat("waiting edits of player '", player, "'"), kMaxSlotsOfPlayer);
  }
  if (!slot.ok()) return Answer(context, slot.status());
  Reply* reply = context->DefaultReactor();
  SubmitEdits(*call->world, call->actor, *batch,
              [reply, result, slot](const absl::StatusOr<v1::EditResult>& outcome) {
                if (outcome.ok()) *result = *outcome;
                reply->Finish(ToGrpc(outcome.status()));
              });
  return reply;
}

Service::Reply* Service::FindMissingAssets(Context* context, const v1::AssetIds* asked,
                                           v1::AssetIds* missing) {
  const auto call = Admit(*context, {Role::kPlayer, asked->ByteSizeLong()});
  if (!call.ok()) return Answer(context, call.status());
  if (std::cmp_greater(asked->ids_size(), edit_limits::kAssetsAsked)) {
    return Answer(context, absl::OutOfRangeError(absl::StrCat(
                               "a call asks for ", edit_limits::kAssetsAsked, " assets at most")));
  }
  for (const std::string& id : asked->ids()) {
    if (call->world->assets().Find(id) == nullptr) missing->add_ids(id);
  }
  return Answer(context, absl::OkStatus());
}

grpc::Status Service::PutAssets(grpc::ServerContext* context,
                                grpc::ServerReader<v1::SceneChunk>* reader,
                                v1::PutAssetsResult* result) {
  const auto call = Admit(
      *context, {.role = Role::kPlayer, .slot = "uploads of assets", .slots = kMaxAssetUploads});
  if (!call.ok()) return ToGrpc(call.status());
  AssetReceiver receiver(call->world->assets(), call->actor, *result);
  for (v1::SceneChunk chunk; reader->Read(&chunk);) {
    if (absl::Status status = receiver.Add(chunk); !status.ok()) return ToGrpc(status);
  }
  return ToGrpc(receiver.Finish());
}

Service::Reply* Service::ListWorlds(Context* context, const v1::ListWorldsRequest* request,
                                    v1::WorldList* list) {
  const auto call =
      Admit(*context, {Role::kViewer, request->ByteSizeLong(), Needs::Scope::kServer});
  if (!call.ok()) return Answer(context, call.status());
  for (const std::shared_ptr<HostedWorld>& world : host_.worlds()) {
    const std::string& name = world->spec().name;
    if (call->grant.Names(name) && call->caller.world.value_or(name) == name) {
      *list->add_worlds() = DescribeWorld(*world);
    }
  }
  return Answer(context, absl::OkStatus());
}

grpc::Status Service::GetScene(grpc::ServerContext* context, const v1::SceneRequest* request,
                               grpc::ServerWriter<v1::SceneChunk>* writer) {
  const auto call = Admit(*context, {Role::kViewer, request->ByteSizeLong(), Needs::Scope::kWorld,
                                     "downloads of scenes", kMaxSceneDownloads});
  if (!call.ok()) return ToGrpc(call.status());
  const auto send = [&](const std::vector<v1::SceneChunk>& chunks) {
    return std::ranges::all_of(chunks, [&](const auto& chunk) { return writer->Write(chunk); });
  };
  const std::shared_ptr<const SceneSnapshot> scene = call->world->scene();
  if (request->asset_ids().empty()) send(scene->exporter.PackState(scene->editor, scene->revision));
  for (const std::string& id : request->asset_ids()) {
    const AssetRef uploaded = call->world->assets().Find(id);
    const absl::StatusOr<std::vector<v1::SceneChunk>> chunks =
        uploaded != nullptr ? ToChunks(id, uploaded->frame) : scene->exporter.PackAsset(id);
    if (!chunks.ok()) return ToGrpc(chunks.status());
    if (!send(*chunks)) return grpc::Status::CANCELLED;
  }
  return grpc::Status::OK;
}

grpc::Status Service::PushScene(grpc::ServerContext* context, PushStream* stream) {
  const auto call =
      Admit(*context, {.role = Role::kEditor, .slot = "uploads", .slots = kMaxUploads});
  return ToGrpc(call.ok() ? ReceiveScene(call->world, *stream) : call.status());
}

absl::Status Service::ReceiveScene(const std::shared_ptr<HostedWorld>& world, PushStream& stream) {
  v1::PushRequest request;
  if (!stream.Read(&request) || !request.has_offer()) {
    return absl::InvalidArgumentError("an upload must start with an offer");
  }
  std::unique_lock lock(uploads_mutex_);
  LastUploads earlier = last_uploads_[world];
  lock.unlock();
  earlier.good.merge(earlier.tried);
  absl::StatusOr<Upload> upload =
      Upload::Begin(request.offer(), earlier.good, static_cast<uint64_t>(limits_.upload_mib) << 20);
  if (!upload.ok()) return upload.status();

  v1::PushResponse response;
  response.mutable_wanted()->mutable_files()->Add(upload->wanted().begin(), upload->wanted().end());
  stream.Write(response);
  while (!upload->complete()) {
    if (!stream.Read(&request) || request.data().empty()) {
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
  stream.Write(response);
  return absl::OkStatus();
}

grpc::Status Service::PullCache(grpc::ServerContext* context, const v1::PullRequest* request,
                                grpc::ServerWriter<v1::PullResponse>* writer) {
  const auto call =
      Admit(*context, {Role::kEditor, request->ByteSizeLong(), Needs::Scope::kWorld, "bakes", 1});
  if (!call.ok()) return ToGrpc(call.status());
  if (!(request->seconds() >= 0)) return ToGrpc(absl::InvalidArgumentError("seconds is negative"));
  if (request->seconds() > limits_.bake_s) {
    return ToGrpc(absl::ResourceExhaustedError(
        absl::StrCat("the server bakes for ", limits_.bake_s, " s at most")));
  }

  v1::PullResponse response;
  const auto report = [&](double progress) {
    if (progress < response.progress() + kPullProgressStep) return !context->IsCancelled();
    response.set_progress(progress);
    return writer->Write(response);
  };
  const double seconds = request->seconds() > 0 ? request->seconds() : limits_.bake_s;
  const absl::StatusOr<std::string> file =
      BakeForDownload(*call->world, host_.device(), seconds, request->meshes(), report);
  if (!file.ok()) return ToGrpc(file.status());

  response.set_size(file->size());
  for (size_t at = 0; writer->Write(response); at += kPullChunkBytes) {
    if (at >= file->size()) return grpc::Status::OK;
    response.set_data(file->substr(at, kPullChunkBytes));
  }
  return grpc::Status::CANCELLED;
}

grpc::Status Service::CreateWorld(grpc::ServerContext* context,
                                  const v1::CreateWorldRequest* request, v1::WorldInfo* info) {
  const auto call =
      Admit(*context, {Role::kEditor, request->ByteSizeLong(), Needs::Scope::kWorldName});
  if (!call.ok()) return ToGrpc(call.status());
  const auto world = host_.Create(*call->caller.world, *request);
  if (world.ok()) *info = DescribeWorld(**world);
  return ToGrpc(world.status());
}

grpc::Status Service::RemoveWorld(grpc::ServerContext* context,
                                  const v1::RemoveWorldRequest* request,
                                  v1::RemoveWorldResponse* /*response*/) {
  const auto call = Admit(*context, {Role::kEditor, request->ByteSizeLong()});
  return ToGrpc(call.ok() ? host_.Remove(*call->caller.world) : call.status());
}

}  // namespace remora
