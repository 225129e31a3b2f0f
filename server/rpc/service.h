// The methods of service.proto.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "remora/v1/service.grpc.pb.h"
#include "server/host/host.h"
#include "server/host/upload.h"
#include "server/rpc/gate.h"
#include "server/rpc/grpc_streams.h"
#include "server/rpc/server.h"

namespace remora {

// The frequent methods use the callback API and never block. Those that load, pack or bake take a
// thread each, so that they hold up no stream.
template <template <typename> class... Methods>
struct WithMethods {
  using Type = v1::Remora::Service;
};
template <template <typename> class First, template <typename> class... Rest>
struct WithMethods<First, Rest...> {
  using Type = First<typename WithMethods<Rest...>::Type>;
};
using ServiceBase = WithMethods<
    v1::Remora::WithRawCallbackMethod_Subscribe, v1::Remora::WithCallbackMethod_RenewToken,
    v1::Remora::WithCallbackMethod_MeasureDirect, v1::Remora::WithCallbackMethod_SubmitSamples,
    v1::Remora::WithCallbackMethod_GetStats, v1::Remora::WithCallbackMethod_Edit,
    v1::Remora::WithCallbackMethod_FindMissingAssets,
    v1::Remora::WithCallbackMethod_ListWorlds>::Type;

class Service final : public ServiceBase {
 public:
  Service(Host& host, Gate& gate, const ServerLimits& limits)
      : host_(host), gate_(gate), limits_(limits), streams_(gate, limits.requests_per_s) {}

  // Calls are refused with UNAVAILABLE while it is not serving, as at first.
  void set_serving(bool serving) { serving_ = serving; }
  [[nodiscard]] bool serving() const { return serving_; }

  // Ends the streams, and forgets the uploads, that have lost their token or their world. And
  // removes the transient things of clients that have left.
  void Sweep(bool tokens_changed);

 private:
  using Context = grpc::CallbackServerContext;
  using Reply = grpc::ServerUnaryReactor;
  using PushStream = grpc::ServerReaderWriter<v1::PushResponse, v1::PushRequest>;

  GrpcStreams::Reactor* Subscribe(Context* context) override;
  Reply* RenewToken(Context* context, const v1::RenewTokenRequest* request,
                    v1::RenewTokenResponse* response) override;
  Reply* MeasureDirect(Context* context, const v1::DirectRequest* request,
                       v1::DirectLight* light) override;
  Reply* FindMissingAssets(Context* context, const v1::AssetIds* asked,
                           v1::AssetIds* missing) override;
  Reply* SubmitSamples(Context* context, const v1::SampleBatch* batch,
                       v1::SubmitCounts* counts) override;
  Reply* GetStats(Context* context, const v1::StatsRequest* request, v1::Stats* stats) override;
  Reply* Edit(Context* context, const v1::EditBatch* batch, v1::EditResult* result) override;
  Reply* ListWorlds(Context* context, const v1::ListWorldsRequest* request,
                    v1::WorldList* list) override;

  grpc::Status GetScene(grpc::ServerContext* context, const v1::SceneRequest* request,
                        grpc::ServerWriter<v1::SceneChunk>* writer) override;
  grpc::Status PutAssets(grpc::ServerContext* context, grpc::ServerReader<v1::SceneChunk>* reader,
                         v1::PutAssetsResult* result) override;
  grpc::Status PushScene(grpc::ServerContext* context, PushStream* stream) override;
  grpc::Status PullCache(grpc::ServerContext* context, const v1::PullRequest* request,
                         grpc::ServerWriter<v1::PullResponse>* writer) override;
  grpc::Status CreateWorld(grpc::ServerContext* context, const v1::CreateWorldRequest* request,
                           v1::WorldInfo* info) override;
  grpc::Status RemoveWorld(grpc::ServerContext* context, const v1::RemoveWorldRequest* request,
                           v1::RemoveWorldResponse* response) override;

  // What a method asks of its caller.
  struct Needs {
    enum class Scope : uint8_t { kWorld, kWorldName, kServer };

    Role role = Role::kEditor;
    size_t request_bytes = 0;
    Scope scope = Scope::kWorld;  // Only kWorld finds the world.
    const char* slot = nullptr;   // With `slots`, as for Gate::Occupy.
    int slots = 0;
  };

  // A half-written export names few files, so those of the last good one are kept too.
  struct LastUploads {
    FileContents good;
    FileContents tried;
  };

  // Every method starts with this.
  absl::StatusOr<Admission> Admit(const grpc::ServerContextBase& context, const Needs& needs);
  absl::StatusOr<Admission> Examine(const grpc::ServerContextBase& context, const Needs& needs);

  absl::Status ReceiveScene(const std::shared_ptr<HostedWorld>& world, PushStream& stream);

  Host& host_;
  Gate& gate_;
  const ServerLimits limits_;
  GrpcStreams streams_;
  std::atomic<bool> serving_ = false;

  std::mutex uploads_mutex_;
  std::map<std::shared_ptr<HostedWorld>, LastUploads> last_uploads_;
};

}  // namespace remora
