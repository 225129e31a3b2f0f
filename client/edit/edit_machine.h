// A client's edits on their way to a world, as a state machine. Jobs, answers and the time go in;
// calls to make and outcomes come out. It has no socket, thread, lock or clock.
//
// One numbered batch is under way at a time, and one upload beside it. That batch holds as many
// jobs as are ready, so the round trip does not limit how many a client can make. If it is refused,
// nothing of it has applied, and halves of it are sent until the job at fault stands alone.
//
// A batch whose call broke is in doubt. It is sent again under its number, once the stream has
// shown that the server is still the one that may have applied it.
#pragma once

#include <chrono>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/edit/motion.h"
#include "client/edit/motion_order.h"
#include "proto/transport/stream_time.h"

namespace remora {

struct EditJob {
  uint64_t ticket = 0;
  std::optional<Motion> motion{};  // If absent, the job is `batch`.
  Batch batch{};
  // For a caller that blocks. Such a job goes alone, needs no stream, and is tried only once.
  StreamTime deadline = kNever;
  bool wants_undo = false;

  [[nodiscard]] bool blocks() const { return deadline != kNever; }
  [[nodiscard]] size_t bytes() const {
    return motion ? motion->bytes() : batch.message_bytes + batch.asset_bytes;
  }
};

// What the client's stream knows of the server.
struct StreamView {
  bool connected = false;
  uint64_t epoch = 0;
  uint64_t connections = 0;
  std::shared_ptr<const v1::SceneState> scene{};
};

struct EditCall {
  std::shared_ptr<const v1::EditBatch> batch;
  bool in_doubt = false;  // It must not go to a server that ignores its number.
  StreamTime deadline = kNever;
};

struct UploadCall {
  std::shared_ptr<std::vector<OutgoingAsset>> assets;  // The machine does not touch them.
  StreamTime deadline = kNever;
};

struct UploadAnswer {
  std::vector<std::string> ids;  // For each asset.
  std::vector<std::string> warnings{};
};

struct EditOutcome {
  std::vector<uint64_t> tickets;  // Motion that was merged has several.
  absl::Status status;
  uint64_t epoch = 0;  // Zero if no stream had begun.
  uint64_t revision = 0;
  std::vector<uint32_t> ids;
  std::vector<uint32_t> skipped_nodes;
  std::vector<std::string> warnings;
  std::optional<std::string> undo;  // A serialised EditBatch, if it was wanted and could be sent.
  bool is_unsaved = false;          // A warning says why the server can't save its edits.
};

class EditMachine {
 public:
  // The wait after a failed call doubles from the first to the second. Shorter waits press on a
  // server's rate limit; longer ones hold edits back once the fault has passed.
  static constexpr std::chrono::milliseconds kShortestRetry{20};
  static constexpr std::chrono::milliseconds kLongestRetry{1000};
  // A stream that outlives a broken call by this long is taken to have the same server. Less may
  // miss a restart; more delays edits after a fault that spared the stream.
  static constexpr std::chrono::milliseconds kStreamLossNotice{1000};
  // A server remembers a client's last batch for an hour. Near that, a repeat could apply twice;
  // much less reports a doubt that the server could have settled.
  static constexpr std::chrono::minutes kLongestDoubt{30};
  // How often a job that waits for the stream looks at it. Less wakes the thread for nothing; more
  // delays the first edits of a connection.
  static constexpr std::chrono::milliseconds kStreamCheck{10};
  // INTERNAL and UNKNOWN come from a broken link, but also from a fault that will never pass. Fewer
  // tries give up on the first; more keep the queue waiting on the second.
  static constexpr int kTriesAfterOddErrors = 5;

  void Add(EditJob job);
  void Observe(const StreamView& stream);

  // Each Poll that gives a call must be followed by its Handle before it gives another. Poll after
  // any other method, and at wake_time().
  std::optional<EditCall> PollEdit(StreamTime now);
  void HandleEdit(const absl::StatusOr<v1::EditResult>& answer, StreamTime now);
  std::optional<UploadCall> PollUpload(StreamTime now);
  void HandleUpload(const absl::StatusOr<UploadAnswer>& answer, StreamTime now);
  [[nodiscard]] StreamTime wake_time(StreamTime now) const;

  std::vector<EditOutcome> TakeOutcomes() { return std::exchange(outcomes_, {}); }

  // Whether motion that is added now could leave at once.
  [[nodiscard]] bool can_send() const { return flight_.empty() && stream_.connected; }
  [[nodiscard]] size_t bytes() const;

 private:
  struct Entry {
    EditJob job;
    // The batches that one motion became share it. It is complete when the last lets go.
    std::shared_ptr<EditOutcome> outcome;
    bool rebinds = false;
    bool needs_upload = false;
    bool uploaded_again = false;
  };
  using Entries = std::list<Entry>;

  // The failures in a row of one kind of call.
  struct Retries {
    StreamTime next = StreamTime::min();
    std::chrono::milliseconds wait = kShortestRetry;
    int odd_errors = 0;

    // False if the error is not worth another try.
    bool Schedule(const absl::Status& error, StreamTime now);
  };

  struct Doubt {
    uint64_t epoch = 0;
    uint64_t connections = 0;
    StreamTime since;  // Of the last broken call.
    StreamTime until;
  };

  void Hoist(Entries::iterator moving);
  Entries::iterator Seal(Entries::iterator moving);
  void Expire(StreamTime now);
  void Gather();
  [[nodiscard]] bool MayResend(StreamTime now) const;
  void Accept(const v1::EditResult& result);
  void Refuse(const absl::Status& refusal);
  void FailFlight(const absl::Status& status);
  void Finish(Entries& entries, Entries::iterator entry, const absl::Status& status);

  Entries queue_;
  StreamView stream_;
  NodeDirectory directory_{nullptr};
  uint64_t rebound_revision_ = 0;  // Of the last batch that Rebinds.
  std::vector<EditOutcome> outcomes_;

  // The numbered batch that is under way or to be sent again, and the entries in it.
  Entries flight_;
  std::shared_ptr<v1::EditBatch> message_;
  uint64_t number_ = 0;
  bool calling_ = false;
  StreamView sent_on_;
  std::optional<Doubt> doubt_;
  Retries edit_retries_;
  size_t suspects_ = 0;  // Entries at the queue's front, among which one was refused.

  std::shared_ptr<std::vector<OutgoingAsset>> uploading_;
  Retries upload_retries_;
};

}  // namespace remora
