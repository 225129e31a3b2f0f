#include "client/edit/edit_queue.h"

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "absl/strings/str_cat.h"
#include "client/edit/edit_machine.h"
#include "client/stream/session.h"

namespace remora {
namespace {

Connection::Timeout TimeUntil(StreamTime deadline) {
  if (deadline == kNever) return std::nullopt;  // Pings find a dead link.
  return std::chrono::ceil<std::chrono::milliseconds>(deadline - StreamClock::now());
}

absl::StatusOr<v1::EditResult> SendEdits(CallRunner& caller, const EditCall& call) {
  if (call.in_doubt) {
    // This method came with the numbers of batches.
    v1::AssetIds none;
    const absl::Status status = caller.Request("FindMissingAssets", v1::AssetIds(), &none, {});
    if (absl::IsUnimplemented(status)) {
      return absl::UnimplementedError("the link broke, and this server's release can't tell");
    }
    if (!status.ok()) return status;
  }
  v1::EditResult result;
  const absl::Status status =
      caller.Request("Edit", *call.batch, &result, TimeUntil(call.deadline));
  if (!status.ok()) return status;
  return result;
}

absl::StatusOr<UploadAnswer> SendAssets(CallRunner& caller, const UploadCall& call) {
  absl::StatusOr<std::vector<std::string>> warnings;
  try {
    warnings = UploadAssets(caller, *call.assets, TimeUntil(call.deadline));
  } catch (const std::bad_alloc&) {
    return absl::OutOfRangeError("there is not enough memory to prepare the content");
  }
  if (!warnings.ok()) return warnings.status();
  UploadAnswer answer{{}, *std::move(warnings)};
  for (const OutgoingAsset& asset : *call.assets) answer.ids.push_back(asset.id());
  return answer;
}

// One thread runs the machine and sends its batches, and another uploads. Callers never touch the
// machine, which may be busy: they leave jobs in an inbox.
class ThreadedEditQueue final : public EditQueue {
 public:
  ThreadedEditQueue(Session& session, const TicketBook& tickets)
      : session_(session),
        tickets_(tickets),
        edit_caller_(*session.connection()),
        upload_caller_(*session.connection()) {}

  ThreadedEditQueue(const ThreadedEditQueue&) = delete;
  ThreadedEditQueue& operator=(const ThreadedEditQueue&) = delete;

  ~ThreadedEditQueue() override {
    Notify([&] { closing_ = true; });
    edit_caller_.Stop();
    upload_caller_.Stop();
    if (sender_.joinable()) sender_.join();
    if (uploader_.joinable()) uploader_.join();
    for (const auto& [serial, one] : waiting_) one.ticket->Complete({ClientClosed()});
  }

  Issued Add(Batch batch) override { return AddJob({.batch = std::move(batch)}); }

  Issued Add(std::span<const RemoraTransform> transforms) override { return AddMotion(transforms); }

  Issued Add(std::span<const RemoraNodePose> poses) override { return AddMotion(poses); }

  Issued AddWithin(std::chrono::milliseconds timeout, Batch batch, bool wants_undo) override {
    return AddJob({.batch = std::move(batch),
                   .deadline = StreamClock::now() + timeout,
                   .wants_undo = wants_undo});
  }

  [[nodiscard]] uint64_t mark() const override {
    const std::lock_guard lock(mutex_);
    return last_serial_;
  }

  bool Await(uint64_t mark, std::chrono::milliseconds timeout) override {
    std::unique_lock lock(mutex_);
    return finished_.wait_for(lock, timeout,
                              [&] { return waiting_.empty() || waiting_.begin()->first > mark; });
  }

  [[nodiscard]] size_t waiting() const override {
    const std::lock_guard lock(mutex_);
    return waiting_.size();
  }

  uint64_t AppliedRevision(uint64_t epoch) override {
    const std::lock_guard lock(mutex_);
    if (applied_epoch_ == 0) applied_epoch_ = epoch;
    return epoch == applied_epoch_ ? applied_revision_ : 0;
  }

  [[nodiscard]] bool unsaved() const override {
    const std::lock_guard lock(mutex_);
    return unsaved_;
  }

  absl::Status TakeError() override {
    const std::lock_guard lock(mutex_);
    return std::exchange(first_error_, absl::OkStatus());
  }

 private:
  struct Waiting {
    std::shared_ptr<Ticket::Impl> ticket;
    bool is_batch = false;
    bool blocks = false;
  };

  Issued AddJob(EditJob job) {
    std::unique_lock lock(mutex_);
    if (waiting_batches_ >= kMaxWaitingBatches) {
      return absl::ResourceExhaustedError(
          absl::StrCat("the queue is full: ", kMaxWaitingBatches, " batches wait for the server"));
    }
    Issued ticket = Admit(std::move(job));
    lock.unlock();
    work_.notify_all();
    return ticket;
  }

  template <typename Item>
  Issued AddMotion(std::span<const Item> items) {
    if (absl::Status status = Motion::Check(items); !status.ok()) return status;
    std::unique_lock lock(mutex_);
    const bool is_new = inbox_.empty() || !inbox_.back().motion;
    if (is_new) {
      if (Issued ticket = Admit({.motion = Motion()}); !ticket.ok()) return ticket;
    }
    EditJob& job = inbox_.back();
    inbox_bytes_ -= job.bytes();
    job.motion->Set(items);
    inbox_bytes_ += job.bytes();
    Issued ticket = waiting_.at(job.ticket).ticket;
    lock.unlock();
    if (is_new) work_.notify_all();
    return ticket;
  }

  // Under `mutex_`.
  Issued Admit(EditJob job) {
    if (inbox_bytes_ + machine_bytes_ + job.bytes() > kMaxWaitingBytes) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "the queue is full: it holds ", kMaxWaitingBytes >> 20, " MiB of edits and content"));
    }
    Issued ticket = tickets_.Issue();
    if (!ticket.ok()) return ticket;
    if (!sender_.joinable()) sender_ = std::thread([this] { RunSender(); });
    job.ticket = ++last_serial_;
    waiting_[job.ticket] = {*ticket, !job.motion, job.blocks()};
    waiting_batches_ += !job.motion;
    inbox_bytes_ += job.bytes();
    inbox_.push_back(std::move(job));
    woken_ = true;
    return ticket;
  }

  template <typename Change>
  void Notify(const Change& change) {
    {
      const std::lock_guard lock(mutex_);
      change();
    }
    work_.notify_all();
    upload_due_.notify_all();
  }

  void RunSender() {
    for (StreamTime wake_time = StreamClock::now(); WaitForWork(wake_time);) {
      std::unique_lock lock(machine_mutex_);
      const SessionState stream = session_.state();
      machine_.Observe({stream.connected, stream.epoch, stream.connections, session_.scene()});
      const bool left_motion = EmptyInbox();
      const StreamTime now = StreamClock::now();
      if (std::optional<UploadCall> upload = machine_.PollUpload(now)) StartUpload(*upload);
      const std::optional<EditCall> call = machine_.PollEdit(now);
      Publish();
      wake_time = left_motion ? now + EditMachine::kStreamCheck : machine_.wake_time(now);
      if (!call) continue;

      lock.unlock();
      const absl::StatusOr<v1::EditResult> answer = SendEdits(edit_caller_, *call);
      if (edit_caller_.stopped() && !answer.ok()) return;
      lock.lock();
      machine_.HandleEdit(answer, StreamClock::now());
      Publish();
      wake_time = now;
    }
  }

  // False once the queue is closing.
  bool WaitForWork(StreamTime wake_time) {
    std::unique_lock lock(mutex_);
    const auto due = [&] { return closing_ || woken_; };
    if (wake_time == kNever) {
      work_.wait(lock, due);
    } else {
      work_.wait_until(lock, wake_time, due);
    }
    woken_ = false;
    return !closing_;
  }

  // Motion at the inbox's end stays there while it can't be sent, where newer motion replaces it
  // under the same ticket. Returns whether it did.
  bool EmptyInbox() {
    std::deque<EditJob> jobs;
    std::unique_lock lock(mutex_);
    jobs.swap(inbox_);
    const bool leave = !jobs.empty() && jobs.back().motion && !machine_.can_send();
    if (leave) {
      inbox_.push_back(std::move(jobs.back()));
      jobs.pop_back();
    }
    const size_t left_bytes = leave ? inbox_.back().bytes() : 0;
    machine_bytes_ += std::exchange(inbox_bytes_, left_bytes) - left_bytes;
    lock.unlock();
    for (EditJob& job : jobs) machine_.Add(std::move(job));
    return leave;
  }

  // Under `machine_mutex_`.
  void Publish() {
    std::vector<EditOutcome> outcomes = machine_.TakeOutcomes();
    const size_t bytes = machine_.bytes();
    const std::lock_guard lock(mutex_);
    machine_bytes_ = bytes;
    for (const EditOutcome& outcome : outcomes) {
      if (outcome.revision != 0) {
        applied_epoch_ = outcome.epoch;
        applied_revision_ = outcome.revision;
        unsaved_ = outcome.is_unsaved;
      }
      for (const uint64_t serial : outcome.tickets) {
        const Waiting one = std::move(waiting_.extract(serial).mapped());
        waiting_batches_ -= one.is_batch;
        if (!one.blocks) first_error_.Update(outcome.status);
        one.ticket->Complete({outcome.status,
                              outcome.revision,
                              outcome.ids,
                              outcome.skipped_nodes,
                              outcome.warnings,
                              {},
                              outcome.undo});
      }
    }
    if (!outcomes.empty()) finished_.notify_all();
  }

  void StartUpload(const UploadCall& call) {
    if (!uploader_.joinable()) uploader_ = std::thread([this] { RunUploader(); });
    Notify([&] { upload_ = call; });
  }

  void RunUploader() {
    while (const std::optional<UploadCall> call = WaitForUpload()) {
      const absl::StatusOr<UploadAnswer> answer = SendAssets(upload_caller_, *call);
      if (upload_caller_.stopped()) return;
      const std::lock_guard lock(machine_mutex_);
      machine_.HandleUpload(answer, StreamClock::now());
      Publish();
      Notify([&] { woken_ = true; });
    }
  }

  // Nothing once the queue is closing.
  std::optional<UploadCall> WaitForUpload() {
    std::unique_lock lock(mutex_);
    upload_due_.wait(lock, [&] { return closing_ || upload_; });
    return closing_ ? std::nullopt : std::exchange(upload_, std::nullopt);
  }

  Session& session_;
  const TicketBook& tickets_;
  CallRunner edit_caller_;
  CallRunner upload_caller_;

  std::mutex machine_mutex_;  // Taken before `mutex_`, and never by a caller.
  EditMachine machine_;

  mutable std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable upload_due_;
  std::condition_variable finished_;
  std::deque<EditJob> inbox_;
  std::optional<UploadCall> upload_;
  std::map<uint64_t, Waiting> waiting_;  // By serial.
  uint64_t last_serial_ = 0;
  size_t waiting_batches_ = 0;
  size_t inbox_bytes_ = 0;
  size_t machine_bytes_ = 0;
  uint64_t applied_epoch_ = 0;  // Zero if no stream had begun, and then it is the first one's.
  uint64_t applied_revision_ = 0;
  absl::Status first_error_;
  bool unsaved_ = false;
  bool woken_ = false;
  bool closing_ = false;

  std::thread sender_;
  std::thread uploader_;  // Started by the sender.
};

}  // namespace

std::unique_ptr<EditQueue> EditQueue::Create(Session& session, const TicketBook& tickets) {
  return std::make_unique<ThreadedEditQueue>(session, tickets);
}

}  // namespace remora
