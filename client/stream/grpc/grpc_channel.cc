#include "client/stream/grpc/grpc_channel.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/stream/carrier.h"
#include "client/stream/proxy.h"
#include "proto/transport/patience.h"

namespace remora {
namespace {

// A settled stream is silent, so pings find a dead link. The server allows one every 5 s. Longer
// times find it later; a shorter time-out takes a congested link for a dead one.
constexpr int kPingIntervalMs = 10000;
constexpr int kPingTimeoutMs = 10000;

// Between gRPC's attempts at a socket. They match the session's back-off: by default the wait grows
// to two minutes, through which the session's attempts would all fail.
constexpr int kShortestRedialMs = 100;
constexpr int kLongestRedialMs = 2000;

// A server that wants TLS hangs up on a client that starts without it, and a full one on all.
bool WasHungUpOn(const std::string& error) {
  return absl::StrContains(error, "failed to connect") &&
         (absl::StrContains(error, "Socket closed") || absl::StrContains(error, "reset by peer"));
}

std::string PathOf(std::string_view method) { return "/remora.v1.Remora/" + std::string(method); }

}  // namespace

GrpcChannel::GrpcChannel(const ConnectionOptions& options)
    : address_(options.address),
      route_(DescribeRoute(options.address)),
      world_(options.world),
      client_id_(MakeClientId()),
      tls_(options.tls) {
  SetToken(options.token);
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxReceivedBytes);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kPingIntervalMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingTimeoutMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, kShortestRedialMs);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kLongestRedialMs);
  // Otherwise all of a process's channels to one address would share a socket.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // The session repeats what needs it, and gRPC would buffer all that is sent in case it had to.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, ProxyFor(options.address) ? 1 : 0);
  if (!options.server_name.empty()) arguments.SetSslTargetNameOverride(options.server_name);
  channel_ = grpc::CreateCustomChannel(
      "dns:///" + options.address,
      options.tls ? grpc::SslCredentials({options.root_certificates_pem, "", ""})
                  : grpc::InsecureChannelCredentials(),
      arguments);
}

std::string GrpcChannel::token() const {
  const std::lock_guard lock(token_->mutex);
  return token_->text;
}

void GrpcChannel::SetToken(const std::string& token) {
  const std::lock_guard lock(token_->mutex);
  token_->text = token;
}

std::unique_ptr<GrpcStream> GrpcChannel::Prepare(std::string_view method, const std::string& token,
                                                 grpc::ClientContext& context,
                                                 grpc::CompletionQueue& queue) const {
  if (!world_.empty()) context.AddMetadata("remora-world", world_);
  if (!token.empty()) context.AddMetadata("authorization", "Bearer " + token);
  context.AddMetadata("remora-client", client_id_);
  return grpc::GenericStub(channel_).PrepareCall(&context, PathOf(method), &queue);
}

absl::Status GrpcChannel::Explain(std::string_view method, const grpc::Status& status) const {
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  if (code == absl::StatusCode::kUnavailable) {
    const char* hint = !WasHungUpOn(status.error_message()) ? ""
                       : tls_                               ? "; is it full?"
                                                            : "; is it full, or does it need TLS?";
    return Unreachable(route_, status.error_message() + hint);
  }
  if (code == absl::StatusCode::kDeadlineExceeded &&
      !status.error_message().starts_with(kGaveUpWaiting)) {
    return NoAnswerInTime(route_);
  }
  if (!status.ok() && status.error_message().empty()) {
    return {code, absl::StrCat(route_, " refused ", PathOf(method), ": ",
                               absl::StatusCodeToString(code))};
  }
  return {code, status.error_message()};
}

void ShutDown(grpc::CompletionQueue& queue) {
  queue.Shutdown();
  void* tag = nullptr;
  for (bool ok = false; queue.Next(&tag, &ok);) continue;
}

}  // namespace remora
