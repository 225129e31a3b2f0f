// The methods of Client that edit. Those that block go through the same queue as the others.
#include <algorithm>

#include "client/client_impl.h"
#include "client/edit/batch.h"

namespace remora {
namespace {

absl::Status NotEditable() {
  return absl::FailedPreconditionError("a baked file can't be edited: give an address");
}

template <typename Job>
Result<Ticket> Enqueue(Client::Impl& client, Job job) {
  if (client.edits() == nullptr) return ToPublic(NotEditable());
  return ToTicket(client.edits()->Add(std::move(job)));
}

Result<EditReceipt> ApplyBatch(Client::Impl& client, absl::StatusOr<Batch> batch, bool wants_undo,
                               double timeout_s) {
  if (!batch.ok()) return ToPublic(batch.status());
  if (client.edits() == nullptr) return ToPublic(NotEditable());
  const std::chrono::milliseconds timeout = ToTimeout(timeout_s);
  const EditQueue::Issued ticket =
      client.edits()->AddWithin(timeout, *std::move(batch), wants_undo);
  if (!ticket.ok()) return ToPublic(ticket.status());
  const absl::Status status =
      (*ticket)->Await(timeout) ? (*ticket)->result().status
                                : absl::DeadlineExceededError("the server did not answer in time");
  if (absl::IsDeadlineExceeded(status)) {
    // It may have waited behind queued edits, which wait for the stream.
    const absl::Status cause = client.session().state().error;
    return ToPublic(cause.ok() ? status
                               : absl::DeadlineExceededError(std::string(status.message()) + ": " +
                                                             std::string(cause.message())));
  }
  if (!status.ok()) return ToPublic(status);
  const TicketResult& result = (*ticket)->result();
  return EditReceipt{result.revision, result.ids,
                     std::make_shared<RemoraUndo>(RemoraUndo{result.undo}), result.warnings};
}

}  // namespace

Result<Ticket> Client::Queue(std::span<const RemoraEdit> edits) {
  absl::StatusOr<Batch> batch = MakeBatch(edits);
  if (!batch.ok()) return ToPublic(batch.status());
  return Enqueue(*impl_, *std::move(batch));
}

Result<Ticket> Client::SetTransforms(std::span<const RemoraTransform> transforms) {
  if (transforms.empty()) return Ticket();
  return Enqueue(*impl_, transforms);
}

Result<Ticket> Client::SetPoses(std::span<const RemoraNodePose> poses) {
  if (poses.empty()) return Ticket();
  return Enqueue(*impl_, poses);
}

Status Client::TakeEditError() {
  EditQueue* edits = impl_->edits();
  if (edits == nullptr) return {};
  absl::Status error = edits->TakeError();
  if (error.ok() && !edits->Await(edits->mark(), {})) {
    const absl::Status stream = impl_->session().state().error;
    if (!absl::IsUnavailable(stream)) error = stream;
  }
  return ToPublic(error);
}

Status Client::Flush(double timeout_s) const {
  EditQueue* edits = impl_->edits();
  if (edits == nullptr) return {};
  const uint64_t mark = edits->mark();
  return ToPublic(
      impl_->WaitUntil([&](const SessionState& /*state*/) { return edits->Await(mark, {}); },
                       timeout_s, "queued edits are still waiting",
                       [&](std::chrono::milliseconds time) { edits->Await(mark, time); }));
}

Result<uint64_t> Client::Apply(std::span<const RemoraEdit> edits, std::span<uint32_t> ids,
                               double timeout_s) {
  if (!ids.empty() && ids.size() != edits.size()) {
    return Status(kRemoraInvalidArgument, "`ids` must be empty or have a place for each edit");
  }
  const Result<EditReceipt> receipt = ApplyBatch(*impl_, MakeBatch(edits), false, timeout_s);
  if (!receipt.ok()) return receipt.status();
  std::copy_n(receipt->ids.begin(), ids.size(), ids.begin());
  return receipt->revision;
}

Result<EditReceipt> Client::ApplyUndoable(std::span<const RemoraEdit> edits, double timeout_s) {
  return ApplyBatch(*impl_, MakeBatch(edits), true, timeout_s);
}

Result<EditReceipt> Client::Undo(const RemoraUndo& undo, double timeout_s) {
  if (!undo.batch) {
    return Status(kRemoraResourceExhausted, "the edits changed too much to be undone");
  }
  Batch batch;
  if (!batch.message->ParseFromString(*undo.batch)) {
    return Status(kRemoraInvalidArgument, "the undo record is damaged");
  }
  batch.message_bytes = undo.batch->size();
  Result<EditReceipt> receipt = ApplyBatch(*impl_, std::move(batch), true, timeout_s);
  if (receipt.ok()) receipt->ids.clear();
  return receipt;
}

}  // namespace remora
