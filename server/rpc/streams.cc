#include "server/rpc/streams.h"

#include "absl/strings/str_cat.h"
#include "server/host/log.h"

namespace remora {

// The wire may destroy it once Finish has been called and no reaction is running. Every operation
// starts under `mutex_` and before Finish, and the destructor waits for the two other kinds of
// caller: the server's sweeps, and the publisher's round.
class Streams::Stream final : public Wire::Handler {
 public:
  Stream(Streams& all, Wire& wire, Admission admission)
      : all_(all), wire_(wire), admission_(std::move(admission)) {
    std::unique_lock lock(mutex_);
    subscriber_ = admission_.world->publisher().Subscribe(
        {.may_submit_samples = admission_.grant.role >= Role::kContributor,
         .requests_per_s = all.requests_per_s_,
         .patience = all.patience_,
         .subject = admission_.grant.subject},
        [this] { RunCommands(); });
    wire_.StartRead();
    lock.unlock();  // A sweep takes its list's lock first.
    token_ticket_ = all.lasting_.Add(LastingCalls::Kind::kStream, admission_,
                                     [this](const absl::Status& cause) { Close(cause); });
    deadline_ticket_ = all.deadlines_.Add([this](StreamTime) { RunCommands(); });
  }

  ~Stream() override {
    token_ticket_.reset();
    deadline_ticket_.reset();
    std::unique_lock lock(mutex_);
    const std::unique_ptr<Subscriber> subscriber = std::move(subscriber_);
    lock.unlock();
  }

  void OnReadDone(bool ok) override {
    if (!ok) return Close(absl::OkStatus());
    const absl::Status status = subscriber_->Receive(wire_.TakeMessage());
    if (!status.ok()) {
      all_.gate_.CountRefusal(status);
      return RunCommands();
    }
    const std::lock_guard lock(mutex_);
    if (!finished_) wire_.StartRead();
  }

  void OnWriteDone(bool ok) override {
    if (!ok) return Close(absl::CancelledError());
    subscriber_->OnWritten();
    RunCommands();
  }

  void OnCancel() override { Close(absl::CancelledError()); }

 private:
  void Close(const absl::Status& status) {
    subscriber_->Close(status);
    RunCommands();
  }

  void RunCommands() {
    std::unique_lock lock(mutex_);
    if (subscriber_ == nullptr) return;
    while (std::optional<SubscriptionCommand> command = subscriber_->Poll()) {
      switch (command->kind) {
        case SubscriptionCommand::Kind::kWrite:
          wire_.StartWrite(std::move(command->bytes));
          break;
        case SubscriptionCommand::Kind::kFinish:
          Log(Severity::kDebug, admission_.world->spec().name,
              absl::StrCat("the stream of ", admission_.caller.peer,
                           " ends: ", command->status.ToString()));
          if (absl::IsDeadlineExceeded(command->status)) all_.gate_.CountRefusal(command->status);
          finished_ = true;
          wire_.Finish(command->status, std::nullopt);
          break;
        case SubscriptionCommand::Kind::kAbort:
          lock.unlock();  // Cancelling may run OnCancel.
          return wire_.Cancel();
      }
    }
  }

  Streams& all_;
  Wire& wire_;
  Admission admission_;
  LastingCalls::Ticket token_ticket_;
  Deadlines::Ticket deadline_ticket_;

  std::mutex mutex_;
  std::unique_ptr<Subscriber> subscriber_;  // Reactions and sweeps use it without the lock.
  bool finished_ = false;
};

std::unique_ptr<Wire::Handler> Streams::Open(Wire& wire, Admission admission) {
  if (!admission.actor.lease.empty()) {
    admission.visit = admission.world->roster().Enter(admission.actor);
  }
  return std::make_unique<Stream>(*this, wire, std::move(admission));
}

}  // namespace remora
