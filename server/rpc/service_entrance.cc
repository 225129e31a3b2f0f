// How a call gets from its Wire, through the gate, to its method of the Service.
#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/host/log.h"
#include "server/rpc/service.h"

namespace remora {
namespace {

// Limits that docs/server.md states. Lower ones would refuse honest callers; higher ones would let
// a few take the server's slots, threads and memory, or hold up a tick.
constexpr int kMaxAssetUploads = 64;
constexpr int kMaxMeasurements = 1024;
constexpr int kMaxReferences = 32;
constexpr int kMaxSceneDownloads = 64;
constexpr int kMaxUploads = 4;
constexpr int kMaxWorldChanges = 64;
// All the links of one subject together get half of a kind's slots, up to this many. Fewer would
// turn away a team that opens one link; more would let a few players' links take all.
constexpr int kMaxSlotsOfLinks = 64;

absl::StatusOr<Caller> ReadCaller(const CallHead& head, bool needs_world) {
  // A proxy might have routed on the other one.
  if (head.worlds.size() > 1) return absl::InvalidArgumentError("the call names two worlds");
  Caller caller{head.token, head.peer, std::nullopt, head.client.value_or("")};
  if (head.client && (caller.client.size() < 16 || caller.client.size() > 64 ||
                      !std::ranges::all_of(caller.client, absl::ascii_isalnum))) {
    return absl::InvalidArgumentError("remora-client must be 16 to 64 letters and digits");
  }
  if (needs_world) caller.world = kDefaultWorld;
  if (!head.worlds.empty()) caller.world = head.worlds.front();
  return caller;
}

}  // namespace

Service::Service(Host& host, Gate& gate, Listener& listener, const ServerLimits& limits,
                 PageUrl page_url)
    : host_(host),
      gate_(gate),
      listener_(listener),
      limits_(limits),
      page_url_(std::move(page_url)),
      lasting_(gate),
      streams_(gate, lasting_, deadlines_, limits.requests_per_s, limits.patience) {}

std::unique_ptr<Wire::Handler> Service::Open(Wire& wire) {
  absl::Status refusal;
  if (wire.head().method == "Subscribe") {
    absl::StatusOr<Admission> admission =
        Admit(wire.head(), {.role = Role::kViewer, .slot = "clients", .slots = limits_.clients}, 0);
    if (admission.ok()) return streams_.Open(wire, *std::move(admission));
    refusal = Refuse(wire.head(), admission.status());
  }
  auto call = std::make_unique<ServerCall>(wire, deadlines_, limits_.patience);
  refusal.ok() ? Route(*call) : call->End(refusal);
  return call;
}

void Service::Route(ServerCall& call) {
  using enum Role;
  using enum Needs::Scope;
  const std::string& name = call.head().method;
  if (name == "Edit") {
    Serve(call, {kPlayer}, &Service::Edit);
  } else if (name == "SubmitSamples") {
    Serve(call, {kContributor}, &Service::SubmitSamples);
  } else if (name == "MeasureDirect") {
    Serve(call, {kViewer, kWorld, "measurements", kMaxMeasurements}, &Service::MeasureDirect);
  } else if (name == "TraceReference") {
    Serve(call, {kViewer, kWorld, "references", kMaxReferences}, &Service::TraceReference);
  } else if (name == "RenewToken") {
    Serve(call, {kViewer}, &Service::RenewToken);
  } else if (name == "GetStats") {
    Serve(call, {kViewer}, &Service::GetStats);
  } else if (name == "FindMissingAssets") {
    Serve(call, {kPlayer}, &Service::FindMissingAssets);
  } else if (name == "ListWorlds") {
    Serve(call, {kViewer, kServer}, &Service::ListWorlds);
  } else if (name == "Share") {
    Serve(call, {kViewer}, &Service::Share);
  } else if (name == "PutAssets") {
    Serve(call, {kPlayer, kWorld, "uploads of assets", kMaxAssetUploads}, &Service::PutAssets);
  } else if (name == "PushScene") {
    Serve(call, {kEditor, kWorld, "uploads", kMaxUploads}, &Service::PushScene);
  } else if (name == "GetScene") {
    Serve(call, {kViewer, kWorld, "downloads of scenes", kMaxSceneDownloads}, &Service::GetScene);
  } else if (name == "PullCache") {
    Serve(call, {kEditor, kWorld, "bakes", 1}, &Service::PullCache);
  } else if (name == "CreateWorld") {
    Serve(call, {kEditor, kWorldName, "new worlds", kMaxWorldChanges}, &Service::CreateWorld);
  } else if (name == "RemoveWorld") {
    Serve(call, {kEditor, kWorld, "removals of worlds", kMaxWorldChanges}, &Service::RemoveWorld);
  } else {
    call.End(absl::UnimplementedError("the server has no such method"));
  }
}

template <typename Request>
void Service::Serve(ServerCall& call, const Needs& needs, Method<Request> method) {
  const auto request = std::make_shared<Request>();
  AdmitWithRequest(call, needs, request, [this, &call, method, request](const Admission& who) {
    (this->*method)(call, who, *request);
  });
}

template <typename Request>
void Service::Serve(ServerCall& call, const Needs& needs, SlowMethod<Request> method) {
  const auto request = std::make_shared<Request>();
  AdmitWithRequest(
      call, needs, request, [this, &call, method, request](const Admission& admission) {
        RunOnThread(call, admission, [this, &call, method, request](const Admission& who) {
          return (this->*method)(call, who, *request);
        });
      });
}

void Service::Serve(ServerCall& call, const Needs& needs, UploadMethod method) {
  absl::StatusOr<Admission> admission = Admit(call.head(), needs, 0);
  if (!admission.ok()) return call.End(Refuse(call.head(), admission.status()));
  RunOnThread(call, *std::move(admission),
              [this, &call, method](const Admission& who) { return (this->*method)(call, who); });
}

// The token is checked before the request is read, so that a stranger's costs nothing. The call is
// admitted after, so that it holds no slot while it waits and a token revoked meanwhile is refused.
void Service::AdmitWithRequest(ServerCall& call, const Needs& needs,
                               const std::shared_ptr<ServerCall::Message>& request,
                               std::function<void(Admission)> then) {
  const auto caller = ReadCaller(call.head(), needs.scope != Needs::Scope::kServer);
  const absl::Status known =
      caller.ok() ? gate_.Check(*caller, needs.role).status() : caller.status();
  if (!known.ok()) return call.End(Refuse(call.head(), known));
  call.Keep(listener_.Use(caller->peer));
  call.Keep(request);
  call.AwaitRequest(request.get(), [this, &call, needs,
                                    then = std::move(then)](const absl::StatusOr<size_t>& bytes) {
    if (!bytes.ok()) return call.End(Refuse(call.head(), bytes.status()));
    absl::StatusOr<Admission> admission = Admit(call.head(), needs, *bytes);
    if (!admission.ok()) return call.End(Refuse(call.head(), admission.status()));
    then(*std::move(admission));
  });
}

void Service::RunOnThread(ServerCall& call, Admission admission,
                          std::function<absl::Status(const Admission&)> work) {
  call.RunOnThread([this, &call, admission = std::move(admission), work = std::move(work)] {
    const LastingCalls::Ticket ticket =
        lasting_.Add(LastingCalls::Kind::kTransfer, admission,
                     [&call](const absl::Status& cause) { call.Interrupt(cause); });
    absl::Status status = work(admission);
    const absl::Status cause = call.interruption();
    // An interrupted method fails in its own words, which would hide the cause.
    if (status.ok() || cause.ok() || absl::IsCancelled(cause)) return status;
    return Refuse(call.head(), cause);
  });
}

absl::StatusOr<Admission> Service::Admit(const CallHead& head, const Needs& needs,
                                         size_t request_bytes) {
  absl::StatusOr<Caller> caller = ReadCaller(head, needs.scope != Needs::Scope::kServer);
  if (!caller.ok()) return caller.status();
  const uint64_t keyring = gate_.keyring();
  absl::StatusOr<Grant> grant = gate_.Admit(*caller, needs.role, request_bytes);
  if (!grant.ok()) return grant.status();
  if (!serving_) return absl::UnavailableError("the server is starting or stopping");

  Admission admission{*std::move(caller), *std::move(grant), needs.role, keyring};
  admission.slots.push_back(listener_.Use(admission.caller.peer));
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
  if (!subject.empty() && admission.grant.is_guest) {
    limits.emplace_back(absl::StrCat(needs.slot, " through the links of '", subject, "'"),
                        std::clamp(needs.slots / 2, kMaxSlotsOfPlayer, kMaxSlotsOfLinks));
  } else if (!subject.empty()) {
    limits.emplace_back(absl::StrCat(needs.slot, " of player '", subject, "'"), kMaxSlotsOfPlayer);
  }
  for (const auto& [what, limit] : limits) {
    absl::StatusOr<Gate::Slot> slot = gate_.Occupy(what, limit);
    if (!slot.ok()) return slot.status();
    admission.slots.push_back(*std::move(slot));
  }
  return admission;
}

absl::Status Service::Refuse(const CallHead& head, absl::Status cause) {
  gate_.CountRefusal(cause);
  Log(Severity::kDebug, "", absl::StrCat("refused ", head.peer, ": ", cause.message()));
  return cause;
}

}  // namespace remora
