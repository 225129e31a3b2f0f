#include "server/rpc/grpc_streams.h"

#include "absl/strings/str_cat.h"
#include "proto/transport/grpc_bytes.h"
#include "server/host/log.h"

namespace remora {
namespace {

class RefusedStream final : public BytesReactor {
 public:
  explicit RefusedStream(const absl::Status& status) { Finish(ToGrpc(status)); }
  void OnDone() override { delete this; }
};

}  // namespace

// gRPC may call OnDone once Finish has been called and no reaction is running. Every operation
// starts under `mutex_` and before Finish, and OnDone waits for the two other kinds of caller:
// the server's sweeps, and the publisher's round.
class GrpcStreams::Stream final : public BytesReactor {
 public:
  Stream(GrpcStreams& all, grpc::CallbackServerContext& context, Admission admission)
      : all_(all), context_(context), admission_(std::move(admission)) {
    std::unique_lock lock(mutex_);
    subscriber_ = admission_.world->publisher().Subscribe(
        {.may_submit_samples = admission_.grant.role >= Role::kContributor,
         .requests_per_s = all.requests_per_s_,
         .patience = all.patience_,
         .subject = admission_.grant.subject},
        [this] { RunCommands(); });
    StartRead(&incoming_);
    lock.unlock();  // A sweep takes its list's lock first.
    token_ticket_ = all.lasting_.Add(LastingCalls::Kind::kStream, admission_,
                                     [this](const absl::Status& cause) { Close(cause); });
    deadline_ticket_ = all.deadlines_.Add([this](StreamTime) { RunCommands(); });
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
    token_ticket_.reset();
    deadline_ticket_.reset();
    std::unique_lock lock(mutex_);
    std::unique_ptr<Subscriber> subscriber = std::move(subscriber_);
    lock.unlock();
    subscriber.reset();
    delete this;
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
          if (absl::IsDeadlineExceeded(command->status)) all_.gate_.CountRefusal(command->status);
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
  LastingCalls::Ticket token_ticket_;
  Deadlines::Ticket deadline_ticket_;

  std::mutex mutex_;
  std::unique_ptr<Subscriber> subscriber_;  // Reactions and sweeps use it without the lock.
  grpc::ByteBuffer outgoing_;
  bool finished_ = false;
};

BytesReactor* GrpcStreams::Open(grpc::CallbackServerContext* context,
                                absl::StatusOr<Admission> admission) {
  if (!admission.ok()) return new RefusedStream(admission.status());
  if (!admission->actor.lease.empty()) {
    admission->visit = admission->world->roster().Enter(admission->actor);
  }
  return new Stream(*this, *context, *std::move(admission));
}

}  // namespace remora
