// Gives an EditMachine its threads, a clock and a connection.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "client/ticket_impl.h"
#include "remora/scene_types.h"

namespace remora {

class Session;
struct Batch;

// Thread-safe. It starts its threads with the first edit. Destroying it cancels what is not done.
class EditQueue {
 public:
  using Issued = absl::StatusOr<std::shared_ptr<Ticket::Impl>>;

  // Past either, a call is RESOURCE_EXHAUSTED. More take more memory while the server is away;
  // fewer refuse a game that queues a whole level at once.
  static constexpr size_t kMaxWaitingBatches = 16'384;
  static constexpr size_t kMaxWaitingBytes = size_t{1} << 30;

  // Both must outlive the queue, and the session must have a server.
  static std::unique_ptr<EditQueue> Create(Session& session, const TicketBook& tickets);
  virtual ~EditQueue() = default;

  // These do not block.
  virtual Issued Add(Batch batch) = 0;
  virtual Issued Add(std::span<const RemoraTransform> transforms) = 0;
  virtual Issued Add(std::span<const RemoraNodePose> poses) = 0;
  // For a caller that will wait so long. The batch is tried once, and never sent later than that.
  virtual Issued AddWithin(std::chrono::milliseconds timeout, Batch batch, bool wants_undo) = 0;

  // Stands for all that has been added so far.
  [[nodiscard]] virtual uint64_t mark() const = 0;
  // Blocks until that is done. False at the timeout.
  virtual bool Await(uint64_t mark, std::chrono::milliseconds timeout) = 0;
  [[nodiscard]] virtual size_t waiting() const = 0;

  // The revision of the last edit that was applied, which the stream may not have told of yet. Zero
  // if that was in another epoch.
  virtual uint64_t AppliedRevision(uint64_t epoch) = 0;

  // Whether the last edit that was applied could not be saved.
  [[nodiscard]] virtual bool unsaved() const = 0;

  // The first error since the last call, of the jobs that nobody blocked on.
  virtual absl::Status TakeError() = 0;
};

}  // namespace remora
