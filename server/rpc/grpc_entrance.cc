#include "server/rpc/grpc_entrance.h"

#include <string_view>
#include <utility>

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/support/server_interceptor.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "proto/transport/grpc_bytes.h"
#include "remora/v1/service.grpc.pb.h"

namespace remora {
namespace {

using BytesReactor = grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>;

// A status's text travels in a header, of which clients take 8 KiB, and a byte may become three.
constexpr size_t kMaxStatusBytes = 2000;

CallHead ReadHead(const grpc::ServerContextBase& context, std::string method, std::string host) {
  CallHead head{std::move(method), context.peer(), std::move(host)};
  for (const auto& [key, value] : context.client_metadata()) {
    const std::string text(value.data(), value.size());
    if (key == "authorization" && absl::StartsWithIgnoreCase(text, "bearer ")) {
      head.token = text.substr(7);
    } else if (key == "remora-world") {
      head.worlds.push_back(text);
    } else if (key == "remora-client") {
      head.client = text;
    }
  }
  return head;
}

// Every method is served as a stream of bytes both ways, as all are on the wire. gRPC would hide a
// unary call until its message had come, and report a message that doesn't parse as the end of the
// stream. Its blocking reads and writes can only be cancelled, which tells the client nothing.
//
// It deletes itself.
class GrpcWire final : public BytesReactor, private Wire {
 public:
  GrpcWire(grpc::CallbackServerContext& context, CallHead head, const OpenCall& open)
      : context_(context), head_(std::move(head)), handler_(open(*this)) {}

 private:
  [[nodiscard]] const CallHead& head() const override { return head_; }
  void StartRead() override { BytesReactor::StartRead(&incoming_); }
  std::string TakeMessage() override { return TakeBytes(incoming_); }

  void StartWrite(std::string message) override {
    outgoing_ = ToByteBuffer(message);
    BytesReactor::StartWrite(&outgoing_);
  }

  void Finish(const absl::Status& status, std::optional<std::string> reply) override {
    if (reply) {
      reply_ = ToByteBuffer(*reply);
      return StartWriteAndFinish(&reply_, {}, grpc::Status::OK);
    }
    BytesReactor::Finish({static_cast<grpc::StatusCode>(status.code()),
                          std::string(status.message().substr(0, kMaxStatusBytes))});
  }

  void Cancel() override { context_.TryCancel(); }

  void OnReadDone(bool ok) override { handler_->OnReadDone(ok); }
  void OnWriteDone(bool ok) override { handler_->OnWriteDone(ok); }
  void OnCancel() override { handler_->OnCancel(); }

  void OnDone() override { delete this; }

  grpc::CallbackServerContext& context_;
  const CallHead head_;
  grpc::ByteBuffer incoming_;
  grpc::ByteBuffer outgoing_;
  grpc::ByteBuffer reply_;
  std::unique_ptr<Handler> handler_;  // Last, since it uses the others from its start to its end.
};

class ReflectionDeadline final : public grpc::experimental::Interceptor {
 public:
  ReflectionDeadline(grpc::ServerContextBase& context, Deadlines& deadlines, StreamTime deadline)
      : ticket_(deadlines.Add([&context, deadline](StreamTime now) mutable {
          if (now < deadline) return;
          deadline = kNever;
          context.TryCancel();
        })) {}

  void Intercept(grpc::experimental::InterceptorBatchMethods* batch) override {
    // An interceptor may outlive its context, which lasts until the status has been sent.
    using Hook = grpc::experimental::InterceptionHookPoints;
    if (batch->QueryInterceptionHookPoint(Hook::PRE_SEND_STATUS)) ticket_.reset();
    batch->Proceed();
  }

 private:
  Deadlines::Ticket ticket_;
};

class ReflectionLimit final : public grpc::experimental::ServerInterceptorFactoryInterface {
 public:
  ReflectionLimit(Deadlines& deadlines, double seconds)
      : deadlines_(deadlines), seconds_(seconds) {}

  grpc::experimental::Interceptor* CreateServerInterceptor(
      grpc::experimental::ServerRpcInfo* call) override {
    if (!std::string_view(call->method()).starts_with("/grpc.reflection.")) return nullptr;
    return new ReflectionDeadline(*call->server_context(), deadlines_,
                                  SecondsAfter(StreamClock::now(), seconds_));
  }

 private:
  Deadlines& deadlines_;
  const double seconds_;
};

}  // namespace

// Reflection lists a service only if one of its methods is registered by name, so Subscribe is.
class GrpcEntrance::Methods final
    : public v1::Remora::WithRawCallbackMethod_Subscribe<v1::Remora::Service>,
      public grpc::CallbackGenericService {
 public:
  explicit Methods(OpenCall open) : open_(std::move(open)) {
    const google::protobuf::ServiceDescriptor& methods =
        *v1::Stats::descriptor()->file()->service(0);
    for (int i = 0; i < methods.method_count(); ++i) {
      if (methods.method(i)->name() != "Subscribe") MarkMethodGeneric(i);
    }
  }

 private:
  BytesReactor* Subscribe(grpc::CallbackServerContext* context) override {
    return new GrpcWire(*context, ReadHead(*context, "Subscribe", ""), open_);
  }

  BytesReactor* CreateReactor(grpc::GenericCallbackServerContext* context) override {
    const std::string prefix = absl::StrCat("/", v1::Remora::service_full_name(), "/");
    const std::string& path = context->method();
    const std::string method = path.starts_with(prefix) ? path.substr(prefix.size()) : "";
    return new GrpcWire(*context, ReadHead(*context, method, context->host()), open_);
  }

  const OpenCall open_;
};

GrpcEntrance::GrpcEntrance(OpenCall open) : methods_(std::make_unique<Methods>(std::move(open))) {}

GrpcEntrance::~GrpcEntrance() = default;

void GrpcEntrance::Register(grpc::ServerBuilder& builder, Deadlines& deadlines,
                            double reflection_s) {
  builder.RegisterService(methods_.get()).RegisterCallbackGenericService(methods_.get());
  std::vector<std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>> interceptors;
  interceptors.push_back(std::make_unique<ReflectionLimit>(deadlines, reflection_s));
  builder.experimental().SetInterceptorCreators(std::move(interceptors));
}

}  // namespace remora
