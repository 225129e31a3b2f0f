#include "server/rpc/server.h"

#include <chrono>
#include <future>
#include <optional>
#include <utility>

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>

#include "absl/strings/str_cat.h"
#include "grpc/health/v1/health.pb.h"
#include "proto/transport/many_sockets.h"
#include "server/host/log.h"
#include "server/host/metrics.h"
#include "server/rpc/certificate.h"
#include "server/rpc/endpoint.h"
#include "server/rpc/grpc_entrance.h"
#include "server/rpc/grpc_log.h"
#include "server/rpc/listener.h"
#include "server/rpc/service.h"
#include "server/web/web_server.h"

namespace remora {
namespace {

constexpr const char* kServiceName = "remora.v1.Remora";

// gRPC's own threads, of which each call of its reflection may hold one. Fewer would refuse honest
// tools; many more would let a flood of calls take memory.
constexpr int kMaxGrpcThreads = 64;

// How often the server looks for a signal, a fault, a stalled call or a lapsed token, and how often
// it reads the files of its tokens and certificate. Shorter times keep an idle server busy; longer
// ones let a revoked token linger. From a second on, KeepCallbacksAwake has no effect.
constexpr absl::Duration kSweepInterval = absl::Milliseconds(100);
constexpr absl::Duration kRefreshInterval = absl::Milliseconds(250);
// What calls get to finish in at a stop. Shorter cuts off answers; longer delays the last save.
constexpr std::chrono::seconds kDrainTime(2);

// The protocol allows clients a ping every 5 s. This leaves room for the network's jitter.
constexpr int kShortestClientPingMs = 4000;

void ConfigureTransport(grpc::ServerBuilder& builder, const ConnectionTimes& times) {
  const auto ms = [](double seconds) { return static_cast<int>(1000 * seconds); };
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxGrpcThreads));
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, ms(times.ping_s));
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, ms(times.ping_s));
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kShortestClientPingMs);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, ms(times.idle_s));
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, ms(times.handshake_s));
}

// After a second without events, gRPC 1.51's callback threads sleep for 100 ms, which an edit or a
// view would have to wait out. A health check from within the process keeps one of them awake.
void KeepCallbacksAwake(grpc::GenericStub& stub) {
  struct Check {
    grpc::ClientContext context;
    grpc::Slice empty;
    grpc::ByteBuffer request{&empty, 1};
    grpc::ByteBuffer response;
  };
  const auto check = std::make_shared<Check>();
  stub.UnaryCall(&check->context, "/grpc.health.v1.Health/Check", {}, &check->request,
                 &check->response, [check](const grpc::Status&) {});
}

void LogRefresh(const absl::StatusOr<bool>& changed, const std::filesystem::path& file,
                const char* kept) {
  if (!changed.ok()) {
    Log(Severity::kError, "", absl::StrCat(changed.status().message(), "; ", kept));
  } else if (*changed) {
    Log(Severity::kInfo, "", "reloaded " + file.string());
  }
}

class WholeServer final : public Server {
 public:
  WholeServer(const ServerOptions& options, SharedDevice& device)
      : options_(options),
        gate_(options.tokens, options.signing_key, options.limits.requests_per_s),
        listener_(options.limits.newcomer_s),
        host_(options.host, device),
        service_(host_, gate_, listener_, options.limits,
                 [this](const CallHead& head) { return PageUrlFor(head); }),
        entrance_([this](Wire& wire) { return service_.Open(wire); }) {}

  ~WholeServer() override { Drain(); }

  // The port comes first: a second server must fail before it touches the first one's caches.
  absl::Status Start() {
    if (absl::Status status = CheckExposure(options_); !status.ok()) return status;
    if (absl::Status status = gate_.Refresh(StreamClock::now()).status(); !status.ok())
      return status;
    if (absl::Status status = Listen(); !status.ok()) return status;
    if (absl::Status status = ListenForWeb(); !status.ok()) return status;
    listener_.Start();
    if (absl::Status status = ServeMetrics(); !status.ok()) return status;
    std::vector<absl::Status> left_out;
    for (const WorldSpec& spec : options_.worlds) {
      absl::Status status = host_.Create(spec).status();
      if (status.ok()) continue;
      if (spec.name == kDefaultWorld) return status;
      const std::string message = absl::StrCat("world '", spec.name, "': ", status.message());
      // Any other error is a mistake in the settings.
      if (!absl::IsResourceExhausted(status) && !absl::IsDataLoss(status)) {
        return {status.code(), message};
      }
      left_out.emplace_back(status.code(), message);
    }
    if (!left_out.empty() && host_.worlds().empty()) return left_out.front();
    for (const absl::Status& status : left_out) {
      Log(Severity::kError, "", absl::StrCat(status.message(), "; going on without it"));
    }
    SetServing(true);
    return absl::OkStatus();
  }

  [[nodiscard]] const std::string& address() const override { return address_; }
  [[nodiscard]] const std::string& metrics_address() const override { return metrics_address_; }
  [[nodiscard]] std::string page_url() const override { return web_ ? web_->PageUrl("", "") : ""; }

  absl::Status Run(const std::atomic<bool>& stop) override {
    const absl::Duration save_interval = absl::Seconds(options_.save_interval_s);
    absl::Time refreshed = absl::Now();
    absl::Time saved = refreshed;
    std::future<absl::Status> saving;
    grpc::GenericStub self(server_->InProcessChannel({}));
    absl::Status fault;
    for (; !stop && fault.ok(); fault = FindFault()) {
      absl::SleepFor(kSweepInterval);
      const absl::Time now = absl::Now();
      const bool refresh = now - refreshed >= kRefreshInterval;
      if (refresh) {
        refreshed = now;
        KeepCallbacksAwake(self);
        RefreshFiles();
      }
      service_.Sweep();
      ReportHealth();
      const bool busy =
          saving.valid() && saving.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
      if (busy) saved = now;
      if (now - saved < save_interval) continue;
      saving = std::async(std::launch::async, &Host::SaveAll, &host_);
      saved = now;
    }
    Log(fault.ok() ? Severity::kInfo : Severity::kError, "",
        fault.ok() ? "stopping" : absl::StrCat("stopping: ", fault.message()));
    Drain();
    // Saving needs no device, and takes only what successful ticks have published.
    fault.Update(host_.CloseAll());
    return fault;
  }

 private:
  absl::Status Listen() {
    const absl::StatusOr<ListenAddress> address = ResolveListenAddress(options_.listen);
    if (!address.ok()) return address.status();
    if (!options_.tls_certificates.empty()) {
      certificate_.emplace(options_.tls_certificates, options_.tls_key);
      if (const auto read = certificate_->Refresh(StreamClock::now()); !read.ok()) {
        return read.status();
      }
    }
    const absl::StatusOr<int> port =
        Bind(*address, "", [this](int listening, int socket, const std::string& /*peer*/) {
          grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
          connection.listener_fd = listening;  // Later releases of gRPC drop one without it.
          connection.fd = socket;
          acceptor_->HandleNewConnection(&connection);
        });
    if (!port.ok()) return port.status();
    if (options_.owns_process) {
      PrepareForSockets(options_.limits.clients);
      CaptureGrpcLog();
    }
    grpc::EnableDefaultHealthCheckService(true);
    google::protobuf::LinkMessageReflection<grpc::health::v1::HealthCheckRequest>();
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    ConfigureTransport(builder, options_.limits.times);
    entrance_.Register(builder, service_.deadlines(), options_.limits.patience.stall_s);
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        certificate_ ? certificate_->credentials() : grpc::InsecureServerCredentials());
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) return absl::InternalError("gRPC can't start a server");
    SetServing(false);
    address_ = absl::StrCat(address->host, ":", *port);
    return absl::OkStatus();
  }

  absl::Status ListenForWeb() {
    if (options_.web.listen.empty()) return absl::OkStatus();
    absl::StatusOr<ListenAddress> address = ResolveListenAddress(options_.web.listen);
    if (!address.ok()) return address.status();
    const absl::StatusOr<int> port =
        Bind(*address, "web:", [this](int /*listening*/, int socket, const std::string& peer) {
          web_->Serve(socket, peer);
        });
    if (!port.ok()) return port.status();
    address->port = *port;
    WebHost host{
        .open = [this](Wire& wire) { return service_.Open(wire); },
        .refuse = [this](const CallHead& head,
                         const absl::Status& cause) { service_.Refuse(head, cause).IgnoreError(); },
        .times = options_.limits.times,
        .patience = options_.limits.patience};
    if (certificate_) host.tls = [this] { return certificate_->context(); };
    auto web = WebServer::Start(options_.web, *address, std::move(host));
    if (!web.ok()) return web.status();
    web_ = *std::move(web);
    return absl::OkStatus();
  }

  absl::StatusOr<int> Bind(const ListenAddress& address, const char* prefix,
                           Listener::Serve serve) {
    absl::StatusOr<int> port =
        listener_.Bind(address, options_.limits.times.ping_s, prefix, std::move(serve));
    if (port.ok()) return port;
    return absl::UnavailableError(absl::StrCat("cannot listen on ", address.host, ":", address.port,
                                               ": ", port.status().message()));
  }

  absl::StatusOr<std::string> PageUrlFor(const CallHead& head) {
    if (web_) return web_->PageUrl(head.host, listener_.OwnHost(head.peer));
    return absl::FailedPreconditionError("the server has no page to link to: start it with --web");
  }

  absl::Status ServeMetrics() {
    if (options_.metrics.empty()) return absl::OkStatus();
    const absl::StatusOr<ListenAddress> address = ResolveListenAddress(options_.metrics);
    if (!address.ok()) return address.status();
    auto metrics = MetricsServer::Start(
        absl::StrCat(address->numeric_host, ":", address->port),
        {&host_, [this] { return healthy(); }, [this] { return gate_.refusals(); }});
    if (!metrics.ok()) return metrics.status();
    metrics_ = *std::move(metrics);
    metrics_address_ = absl::StrCat(address->host, ":", metrics_->port());
    return absl::OkStatus();
  }

  [[nodiscard]] bool healthy() const { return service_.serving() && listener_.accepting(); }

  void SetServing(bool serving) {
    service_.set_serving(serving);
    ReportHealth();
  }

  // gRPC tells its watchers each time that it is told, so it hears only of changes.
  void ReportHealth() {
    const bool now = healthy();
    if (std::exchange(reported_health_, now) == now) return;
    server_->GetHealthCheckService()->SetServingStatus("", now);
    server_->GetHealthCheckService()->SetServingStatus(kServiceName, now);
  }

  void RefreshFiles() {
    LogRefresh(gate_.Refresh(StreamClock::now()), options_.tokens, "the last tokens stay");
    if (!certificate_) return;
    LogRefresh(certificate_->Refresh(StreamClock::now()), options_.tls_certificates,
               "the last certificate stays");
  }

  // A CUDA fault outlasts the world that met it, so it ends the whole server.
  [[nodiscard]] absl::Status FindFault() const {
    for (const std::shared_ptr<HostedWorld>& world : host_.worlds()) {
      if (const absl::Status fault = world->fault(); !fault.ok()) {
        return absl::InternalError(absl::StrCat("the device failed in world '", world->spec().name,
                                                "': ", fault.message()));
      }
    }
    const absl::Status fault = host_.device().fault();
    return fault.ok() ? fault
                      : absl::InternalError(absl::StrCat("the device failed: ", fault.message()));
  }

  // Refuses new calls, applies the edits that were accepted, and ends the streams.
  void Drain() {
    if (server_ == nullptr) return;
    SetServing(false);
    for (const std::shared_ptr<HostedWorld>& world : host_.worlds()) world->Stop();
    service_.Sweep();
    listener_.Stop();
    acceptor_.reset();
    if (web_) web_->BeginStop(kDrainTime);
    server_->Shutdown(std::chrono::system_clock::now() + kDrainTime);
    if (web_) web_->AwaitStop();
    server_.reset();
  }

  const ServerOptions options_;
  Gate gate_;
  std::optional<Certificate> certificate_;
  Listener listener_;
  Host host_;
  Service service_;
  GrpcEntrance entrance_;
  std::unique_ptr<grpc::Server> server_;
  std::shared_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::unique_ptr<WebServer> web_;
  std::unique_ptr<MetricsServer> metrics_;
  std::optional<bool> reported_health_;
  std::string address_;
  std::string metrics_address_;
};

}  // namespace

absl::Status CheckExposure(const ServerOptions& options) {
  const bool tls = !options.tls_certificates.empty();
  const bool tokens = !options.tokens.empty() || !options.signing_key.empty();
  std::vector<std::string> ports = {options.listen};
  if (!options.web.listen.empty()) ports.push_back(options.web.listen);
  for (const std::string& port : ports) {
    const absl::StatusOr<ListenAddress> address = ResolveListenAddress(port);
    if (!address.ok()) return address.status();
    if (address->loopback || options.insecure || (tls && tokens)) continue;
    return absl::FailedPreconditionError(absl::StrCat(
        port, " is open to other machines, so it needs ", tls ? "" : "--tls-cert with --tls-key",
        tls || tokens ? "" : " and ", tokens ? "" : "--tokens", ", or else --insecure"));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options,
                                                      SharedDevice& device) {
  auto server = std::make_unique<WholeServer>(options, device);
  if (absl::Status status = server->Start(); !status.ok()) return status;
  return server;
}

}  // namespace remora
