// The methods of service.proto, for any transport.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "remora/v1/service.pb.h"
#include "server/host/host.h"
#include "server/host/upload.h"
#include "server/rpc/admission.h"
#include "server/rpc/gate.h"
#include "server/rpc/listener.h"
#include "server/rpc/server.h"
#include "server/rpc/server_call.h"
#include "server/rpc/streams.h"

namespace remora {

// The frequent methods never block. Those that load, pack or bake take a thread each, so that they
// hold up no stream.
class Service {
 public:
  // The address of the server's page, for the maker of this call.
  using PageUrl = std::function<absl::StatusOr<std::string>(const CallHead&)>;

  Service(Host& host, Gate& gate, Listener& listener, const ServerLimits& limits, PageUrl page_url);

  // An OpenCall. The service must outlive the handler.
  std::unique_ptr<Wire::Handler> Open(Wire& wire);

  // Sweep checks them.
  Deadlines& deadlines() { return deadlines_; }

  // Counts and logs a call's refusal, and returns `cause`.
  absl::Status Refuse(const CallHead& head, absl::Status cause);

  // Calls are refused with UNAVAILABLE while it is not serving, as at first.
  void set_serving(bool serving) { serving_ = serving; }
  [[nodiscard]] bool serving() const { return serving_; }

  // Ends the calls that have stalled, or lost their token or their world. It also forgets the
  // uploads of stopped worlds, and removes the transient things of clients that have left.
  void Sweep();

 private:
  // Of each kind. Fewer would refuse an honest player; more would let a few take all.
  static constexpr int kMaxSlotsOfPlayer = 8;

  // What a method asks of its caller.
  struct Needs {
    enum class Scope : uint8_t { kWorld, kWorldName, kServer };

    Role role = Role::kEditor;
    Scope scope = Scope::kWorld;  // Only kWorld finds the world.
    const char* slot = nullptr;   // With `slots`, as for Gate::Occupy.
    int slots = 0;
  };

  // A half-written export names few files, so those of the last good one are kept too.
  struct LastUploads {
    FileContents good;
    FileContents tried;
  };

  // A method ends its call, now or later. The request lasts as long as the call.
  template <typename Request>
  using Method = void (Service::*)(ServerCall&, const Admission&, const Request&);
  // These run on a thread of their own, and return the call's status.
  template <typename Request>
  using SlowMethod = absl::Status (Service::*)(ServerCall&, const Admission&, const Request&);
  using UploadMethod = absl::Status (Service::*)(ServerCall&, const Admission&);

  // All methods but Subscribe.
  void Route(ServerCall& call);

  // Each takes a call through the gate to its method.
  template <typename Request>
  void Serve(ServerCall& call, const Needs& needs, Method<Request> method);
  template <typename Request>
  void Serve(ServerCall& call, const Needs& needs, SlowMethod<Request> method);
  void Serve(ServerCall& call, const Needs& needs, UploadMethod method);

  void AdmitWithRequest(ServerCall& call, const Needs& needs,
                        const std::shared_ptr<ServerCall::Message>& request,
                        std::function<void(Admission)> then);
  void RunOnThread(ServerCall& call, Admission admission,
                   std::function<absl::Status(const Admission&)> work);
  absl::StatusOr<Admission> Admit(const CallHead& head, const Needs& needs, size_t request_bytes);

  void RenewToken(ServerCall& call, const Admission& who, const v1::RenewTokenRequest& request);
  void MeasureDirect(ServerCall& call, const Admission& who, const v1::DirectRequest& request);
  void TraceReference(ServerCall& call, const Admission& who, const v1::ReferenceRequest& request);
  void SubmitSamples(ServerCall& call, const Admission& who, const v1::SampleBatch& batch);
  void GetStats(ServerCall& call, const Admission& who, const v1::StatsRequest& request);
  void Edit(ServerCall& call, const Admission& who, const v1::EditBatch& batch);
  void FindMissingAssets(ServerCall& call, const Admission& who, const v1::AssetIds& asked);
  void ListWorlds(ServerCall& call, const Admission& who, const v1::ListWorldsRequest& request);
  void Share(ServerCall& call, const Admission& who, const v1::ShareRequest& request);

  absl::Status PutAssets(ServerCall& call, const Admission& who);
  absl::Status PushScene(ServerCall& call, const Admission& who);
  absl::Status GetScene(ServerCall& call, const Admission& who, const v1::SceneRequest& request);
  absl::Status PullCache(ServerCall& call, const Admission& who, const v1::PullRequest& request);
  absl::Status CreateWorld(ServerCall& call, const Admission& who,
                           const v1::CreateWorldRequest& request);
  absl::Status RemoveWorld(ServerCall& call, const Admission& who,
                           const v1::RemoveWorldRequest& request);

  Host& host_;
  Gate& gate_;
  Listener& listener_;
  const ServerLimits limits_;
  const PageUrl page_url_;
  LastingCalls lasting_;
  Deadlines deadlines_;
  Streams streams_;
  std::atomic<bool> serving_ = false;

  std::mutex uploads_mutex_;
  std::map<std::shared_ptr<HostedWorld>, LastUploads> last_uploads_;
};

}  // namespace remora
