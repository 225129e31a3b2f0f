#include "server/rpc/subscription.h"

#include <grpcpp/impl/codegen/proto_utils.h>

#include "absl/strings/str_cat.h"
#include "remora/v1/stream.pb.h"
#include "server/host/log.h"

namespace remora {
namespace {

// The server's own pace decides how many acknowledgements come, so they count for little.
constexpr size_t kAcknowledgementBytes = 11;
constexpr double kAcknowledgementCost = 0.01;

// A status waits behind the last message, which a stalled client never takes.
constexpr absl::Duration kLongestGoodbye = absl::Seconds(2);

class RefusedStream final : public Subscriptions::Reactor {
 public:
  explicit RefusedStream(const absl::Status& status) { Finish(ToGrpc(status)); }
  void OnDone() override { delete this; }
};

}  // namespace

grpc::Status ToGrpc(const absl::Status& status) {
  // The message travels in a header, of which clients take 8 KiB, and a byte may become three.
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message().substr(0, 2000))};
}

// gRPC may call OnDone once Finish has been called and no reaction is running. Every operation
// starts under `mutex_` and before Finish, and OnDone waits for the two other kinds of caller:
// Sweep, and the publisher's thread.
class Subscriptions::Stream final : public Reactor {
 public:
  Stream(Subscriptions& all, grpc::CallbackServerContext& context, Admission admission)
      : all_(all), context_(context), admission_(std::move(admission)), rate_(all.requests_per_s_) {
    SubscriberOptions options;
    options.may_submit_samples = admission_.grant.role >= Role::kContributor;
    options.on_message = [this] { WriteNext(); };
    std::unique_ptr<Subscriber> subscriber = admission_.world->publisher().Subscribe(options);
    const std::lock_guard lock(mutex_);
    subscriber_ = std::move(subscriber);
    StartRead(&incoming_);
  }

  void OnReadDone(bool ok) override {
    if (!ok) return Close(absl::OkStatus());
    if (const absl::Status status = Receive(); !status.ok()) {
      all_.gate_.CountRefusal(status);
      return Close(status);
    }
    const std::lock_guard lock(mutex_);
    if (!closed_at_) StartRead(&incoming_);
  }

  void OnWriteDone(bool ok) override {
    if (!ok) return Close(absl::CancelledError());
    {
      const std::lock_guard lock(mutex_);
      writing_ = false;
    }
    WriteNext();
  }

  void OnCancel() override { Close(absl::CancelledError()); }

  void OnDone() override {
    {
      const std::lock_guard lock(all_.mutex_);
      all_.streams_.erase(this);
    }
    std::unique_lock lock(mutex_);
    std::unique_ptr<Subscriber> subscriber = std::move(subscriber_);
    lock.unlock();
    subscriber.reset();
    delete this;
  }

  void Sweep(bool tokens_changed, absl::Time now) {
    if (admission_.world->stopped()) Close(absl::UnavailableError("the world has stopped"));
    if (tokens_changed || admission_.grant.expires <= now) {
      const absl::StatusOr<Grant> grant = all_.gate_.Check(admission_.caller, Role::kViewer);
      if (!grant.ok()) {
        Close(grant.status());
      } else if (grant->role != admission_.grant.role) {
        Close(absl::UnavailableError("the token's role has changed"));
      } else {
        admission_.grant.expires = grant->expires;
      }
    }
    std::unique_lock lock(mutex_);
    const bool overdue = closed_at_ && now - *closed_at_ > kLongestGoodbye;
    lock.unlock();
    if (overdue) context_.TryCancel();
  }

 private:
  absl::Status Receive() {
    const size_t bytes = incoming_.Length();
    v1::ClientMessage message;
    if (!grpc::SerializationTraits<v1::ClientMessage>::Deserialize(&incoming_, &message).ok()) {
      return absl::InvalidArgumentError("the message is not a ClientMessage");
    }
    const bool only_acknowledges = message.acknowledged() > 0 && bytes <= kAcknowledgementBytes;
    const absl::Status status =
        rate_.Spend(only_acknowledges ? kAcknowledgementCost : RateLimit::Cost(bytes), absl::Now());
    return status.ok() ? subscriber_->Receive(message) : status;
  }

  void WriteNext() {
    v1::ServerMessage message;
    const std::lock_guard lock(mutex_);
    if (writing_ || closed_at_ || subscriber_ == nullptr || !subscriber_->Next(&message)) return;
    bool owned = false;
    outgoing_.Clear();
    grpc::SerializationTraits<v1::ServerMessage>::Serialize(message, &outgoing_, &owned);
    writing_ = true;
    StartWrite(&outgoing_);
  }

  void Close(const absl::Status& status) {
    const std::lock_guard lock(mutex_);
    if (closed_at_) return;
    closed_at_ = absl::Now();
    Log(Severity::kDebug, admission_.world->spec().name,
        absl::StrCat("the stream of ", admission_.caller.peer, " ends: ", status.ToString()));
    Finish(ToGrpc(status));
  }

  Subscriptions& all_;
  grpc::CallbackServerContext& context_;
  Admission admission_;
  RateLimit rate_;
  grpc::ByteBuffer incoming_;

  std::mutex mutex_;
  std::unique_ptr<Subscriber> subscriber_;
  grpc::ByteBuffer outgoing_;
  bool writing_ = false;
  std::optional<absl::Time> closed_at_;
};

Subscriptions::Reactor* Subscriptions::Open(grpc::CallbackServerContext* context,
                                            absl::StatusOr<Admission> admission) {
  if (!admission.ok()) return new RefusedStream(admission.status());
  auto* stream = new Stream(*this, *context, *std::move(admission));
  const std::lock_guard lock(mutex_);
  streams_.insert(stream);
  return stream;
}

void Subscriptions::Sweep(bool tokens_changed) {
  const absl::Time now = absl::Now();
  const std::lock_guard lock(mutex_);
  for (Stream* stream : streams_) stream->Sweep(tokens_changed, now);
}

}  // namespace remora
