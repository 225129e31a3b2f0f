#include "server/rpc/grpc_streams.h"

#include "absl/strings/str_cat.h"
#include "proto/transport/grpc_bytes.h"
#include "server/host/log.h"

namespace remora {
namespace {

// A status's text travels in a header, of which clients take 8 KiB, and a byte may become three.
constexpr size_t kMaxStatusBytes = 2000;

class RefusedStream final : public GrpcStreams::Reactor {
 public:
  explicit RefusedStream(const absl::Status& status) { Finish(ToGrpc(status)); }
  void OnDone() override { delete this; }
};

}  // namespace

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message().substr(0, kMaxStatusBytes))};
}

// gRPC may call OnDone once Finish has been called and no reaction is running. Every operation
// starts under `mutex_` and before Finish, and OnDone waits for the two other kinds of caller:
// Sweep, and the publisher's round.
class GrpcStreams::Stream final : public Reactor {
 public:
  Stream(GrpcStreams& all, grpc::CallbackServerContext& context, Admission admission)
      : all_(all), context_(context), admission_(std::move(admission)) {
    const std::lock_guard lock(mutex_);
    subscriber_ = admission_.world->publisher().Subscribe(
        {.may_submit_samples = admission_.grant.role >= Role::kContributor,
         .requests_per_s = all.requests_per_s_},
        [this] { RunCommands(); });
    StartRead(&incoming_);
  }

  void OnReadDone(bool ok) override {
    if (!ok) return Close(absl::OkStatus());
    const absl::Status status = subscriber_->Receive(TakeBytes(incoming_));
    if (!status.ok()) {
      all_.gate_.CountRefusal(status);
      return RunCommands();
    }
    const std::lock_guard lock(mutex_);
    if (!finished_) StartRead(&incoming_);
  }

  void OnWriteDone(bool ok) override {
    if (!ok) return Close(absl::CancelledError());
    subscriber_->OnWritten();
    RunCommands();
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

  absl::StatusOr<bool> Renew(const Admission& renewal) {
    return remora::Renew(admission_, renewal);
  }

  void Sweep(bool tokens_changed, absl::Time now) {
    const absl::Status status = Revalidate(admission_, all_.gate_, tokens_changed, now);
    if (!status.ok()) Close(status);
  }

 private:
  void Close(const absl::Status& status) {
    subscriber_->Close(status);
    RunCommands();
  }

  void RunCommands() {
    std::unique_lock lock(mutex_);
    if (subscriber_ == nullptr) return;
    while (const std::optional<SubscriptionCommand> command = subscriber_->Poll()) {
      switch (command->kind) {
        case SubscriptionCommand::Kind::kWrite:
          outgoing_ = ToByteBuffer(command->bytes);
          StartWrite(&outgoing_);
          break;
        case SubscriptionCommand::Kind::kFinish:
          Log(Severity::kDebug, admission_.world->spec().name,
              absl::StrCat("the stream of ", admission_.caller.peer,
                           " ends: ", command->status.ToString()));
          finished_ = true;
          Finish(ToGrpc(command->status));
          break;
        case SubscriptionCommand::Kind::kAbort:
          lock.unlock();  // Cancelling may run OnCancel.
          return context_.TryCancel();
      }
    }
  }

  GrpcStreams& all_;
  grpc::CallbackServerContext& context_;
  Admission admission_;
  grpc::ByteBuffer incoming_;

  std::mutex mutex_;
  std::unique_ptr<Subscriber> subscriber_;  // Reactions and Sweep use it without the lock.
  grpc::ByteBuffer outgoing_;
  bool finished_ = false;
};

GrpcStreams::Reactor* GrpcStreams::Open(grpc::CallbackServerContext* context,
                                        absl::StatusOr<Admission> admission) {
  if (!admission.ok()) return new RefusedStream(admission.status());
  if (!admission->actor.lease.empty()) {
    admission->visit = admission->world->roster().Enter(admission->actor);
  }
  auto* stream = new Stream(*this, *context, *std::move(admission));
  const std::lock_guard lock(mutex_);
  streams_.insert(stream);
  return stream;
}

absl::StatusOr<uint32_t> GrpcStreams::Renew(const Admission& renewal) {
  uint32_t renewed = 0;
  absl::Status status;
  const std::lock_guard lock(mutex_);
  for (Stream* stream : streams_) {
    const absl::StatusOr<bool> is_renewed = stream->Renew(renewal);
    status.Update(is_renewed.status());
    renewed += is_renewed.value_or(false) ? 1 : 0;
  }
  if (!status.ok() && renewed == 0) return status;
  return renewed;
}

void GrpcStreams::Sweep(bool tokens_changed) {
  const absl::Time now = absl::Now();
  const std::lock_guard lock(mutex_);
  for (Stream* stream : streams_) stream->Sweep(tokens_changed, now);
}

}  // namespace remora
