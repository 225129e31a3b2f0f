#include "client/edit/edit_machine.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "proto/transport/edit_limits.h"

namespace remora {
namespace {

bool IsOdd(const absl::Status& error) { return absl::IsInternal(error) || absl::IsUnknown(error); }

// The call may or may not have had its effect.
bool IsBroken(const absl::Status& error) {
  return absl::IsUnavailable(error) || absl::IsDeadlineExceeded(error) ||
         absl::IsCancelled(error) || absl::IsDataLoss(error) || IsOdd(error);
}

// A rate limit, or a token that is yet to be renewed.
bool IsPutOff(const absl::Status& error) {
  return absl::IsResourceExhausted(error) || absl::IsUnauthenticated(error);
}

absl::Status InDoubt(absl::string_view cause) {
  return absl::AbortedError(absl::StrCat("the edits may or may not have been applied: ", cause));
}

void NoteSkipped(const v1::EditBatch& edits, const absl::flat_hash_set<uint32_t>& skipped,
                 std::vector<uint32_t>& out) {
  const auto note = [&](uint32_t node) {
    if (skipped.contains(node)) out.push_back(node);
  };
  for (const v1::Edit& edit : edits.edits()) {
    for (const uint32_t node : edit.set_transforms().nodes()) note(node);
    if (edit.has_set_pose()) note(edit.set_pose().node());
  }
}

bool IsMotion(const v1::EditBatch& edits) {
  return edits.edits_size() == 1 &&
         (edits.edits(0).has_set_transforms() || edits.edits(0).has_set_pose());
}

using Names = absl::flat_hash_set<std::string>;

void NoteAddedNames(const v1::EditBatch& edits, Names& names) {
  for (const v1::Edit& edit : edits.edits()) {
    for (const auto& name :
         {edit.add_light().name(), edit.add_node().name(), edit.copy_node().name(),
          edit.add_material().name(), edit.add_mesh().name(), edit.add_texture().name(),
          edit.add_model().name()}) {
      if (!name.empty()) names.emplace(name);
    }
  }
}

// Whether any target within the message has one of the names.
bool AimsAt(const google::protobuf::Message& message, const Names& names) {
  if (names.empty()) return false;
  if (message.GetDescriptor() == v1::Target::descriptor()) {
    return names.contains(static_cast<const v1::Target&>(message).name());
  }
  const google::protobuf::Reflection& reader = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reader.ListFields(message, &fields);
  return std::ranges::any_of(fields, [&](const google::protobuf::FieldDescriptor* field) {
    if (field->message_type() == nullptr) return false;
    if (!field->is_repeated()) return AimsAt(reader.GetMessage(message, field), names);
    for (int i = 0; i < reader.FieldSize(message, field); ++i) {
      if (AimsAt(reader.GetRepeatedMessage(message, field, i), names)) return true;
    }
    return false;
  });
}

}  // namespace

bool EditMachine::Retries::Schedule(const absl::Status& error, StreamTime now) {
  if (!IsBroken(error) && !IsPutOff(error)) return false;
  if ((IsOdd(error) || absl::IsDataLoss(error)) && ++odd_errors == kTriesAfterOddErrors) {
    return false;
  }
  next = now + wait;
  wait = std::min(2 * wait, kLongestRetry);
  return true;
}

void EditMachine::Add(EditJob job) {
  Entry& entry = queue_.emplace_back(Entry{std::move(job), std::make_shared<EditOutcome>()});
  entry.outcome->tickets = {entry.job.ticket};
  entry.rebinds = Rebinds(*entry.job.batch.message);
  entry.needs_upload = entry.job.batch.assets != nullptr;
  if (entry.job.motion) Hoist(std::prev(queue_.end()));
}

void EditMachine::Observe(const StreamView& stream) {
  if (stream.epoch != stream_.epoch) rebound_revision_ = 0;
  stream_ = stream;
  if (stream.scene.get() == directory_.scene()) return;
  directory_ = NodeDirectory(stream.scene);
  // The new scene may free motion that waits behind an upload.
  if (queue_.empty() || !queue_.front().needs_upload) return;
  for (auto next = queue_.begin(); next != queue_.end();) {
    const auto entry = next++;
    if (entry->job.motion) Hoist(entry);
  }
}

// Moves motion to the front, or into earlier motion, if it may pass all that lies between.
void EditMachine::Hoist(Entries::iterator moving) {
  const bool bindings_hold = stream_.scene != nullptr &&
                             stream_.scene->revision() >= rebound_revision_ &&
                             std::ranges::none_of(queue_, &Entry::rebinds) &&
                             std::ranges::none_of(flight_, &Entry::rebinds);
  MotionOrder order(*moving->job.motion, directory_, bindings_hold);
  for (auto before = moving; before != queue_.begin();) {
    --before;
    if (before->job.motion) {
      before->job.motion->Set(*std::move(moving->job.motion));
      std::ranges::copy(moving->outcome->tickets, std::back_inserter(before->outcome->tickets));
      queue_.erase(moving);
      return Hoist(before);
    }
    if (!order.MayPass(*before->job.batch.message)) return;
  }
  // Ahead of suspects, it would upset their count. They are about to go anyway.
  if (suspects_ == 0) queue_.splice(queue_.begin(), queue_, moving);
}

// Turns motion into batches, after which nothing newer replaces it. Returns the first of them.
EditMachine::Entries::iterator EditMachine::Seal(Entries::iterator moving) {
  const auto after = std::next(moving);
  for (Batch& batch : moving->job.motion->ToBatches()) {
    queue_.insert(after, Entry{{.batch = std::move(batch)}, moving->outcome});
  }
  const auto first = std::next(moving);
  Finish(queue_, moving, absl::OkStatus());
  return first;
}

void EditMachine::Expire(StreamTime now) {
  for (auto next = queue_.begin(); next != queue_.end();) {
    const auto entry = next++;
    if (entry->job.deadline > now) continue;
    Finish(queue_, entry, absl::DeadlineExceededError("the edits could not be sent in time"));
  }
}

// Makes the next numbered batch from the front of the queue.
void EditMachine::Gather() {
  // Only a job that blocks may go without a stream, and then nothing may be left ahead of it.
  if (queue_.empty() || (!stream_.connected && !queue_.front().job.blocks())) return;
  const size_t most = suspects_ > 0 ? (suspects_ + 1) / 2 : queue_.max_size();
  auto message = std::make_shared<v1::EditBatch>();
  size_t bytes = 0;
  Names added;
  for (auto next = queue_.begin(); next != queue_.end() && flight_.size() < most;) {
    if (next->job.motion) {
      next = Seal(next);
      continue;
    }
    const Batch& batch = next->job.batch;
    bytes += batch.message_bytes;
    const size_t edits = message->edits_size() + batch.message->edits_size();
    const bool fits = bytes <= edit_limits::kBatchBytes && edits <= edit_limits::kBatchEdits;
    if (next->needs_upload || (!flight_.empty() && (!fits || next->job.blocks()))) break;
    // A name prefers what its own batch added, and that must not depend on what travels together.
    if (AimsAt(*batch.message, added)) break;
    NoteAddedNames(*batch.message, added);
    message->mutable_edits()->MergeFrom(batch.message->edits());
    flight_.splice(flight_.end(), queue_, next++);
    if (flight_.back().job.blocks()) break;
  }
  if (flight_.empty()) return;
  message->set_number(++number_);
  message->set_brief(!flight_.front().job.wants_undo);
  message->set_wait_for_save(flight_.front().job.wants_undo);  // A person is editing.
  message_ = std::move(message);
  doubt_.reset();
  edit_retries_ = {};
}

bool EditMachine::MayResend(StreamTime now) const {
  if (!stream_.connected || now < edit_retries_.next) return false;
  return !doubt_ || stream_.connections != doubt_->connections ||
         now >= doubt_->since + kStreamLossNotice;
}

std::optional<EditCall> EditMachine::PollEdit(StreamTime now) {
  Expire(now);
  if (calling_) return std::nullopt;
  if (!flight_.empty() && doubt_ && stream_.epoch != doubt_->epoch) {
    FailFlight(InDoubt("the server restarted while they were under way"));
  } else if (!flight_.empty() && doubt_ && now >= doubt_->until) {
    FailFlight(InDoubt("the server was away for too long to remember"));
  }
  if (flight_.empty()) {
    Gather();
    if (flight_.empty()) return std::nullopt;
  } else if (!MayResend(now)) {
    return std::nullopt;
  }
  calling_ = true;
  sent_on_ = {stream_.connected, stream_.epoch, stream_.connections};
  return EditCall{message_, doubt_.has_value(), flight_.front().job.deadline};
}

void EditMachine::HandleEdit(const absl::StatusOr<v1::EditResult>& answer, StreamTime now) {
  calling_ = false;
  if (answer.ok() && !answer->has_refusal()) return Accept(*answer);
  if (answer.ok()) {
    const v1::Refusal& refusal = answer->refusal();
    const auto code = static_cast<absl::StatusCode>(std::max(refusal.code(), 1u));
    return Refuse({code, refusal.message()});
  }
  const absl::Status& error = answer.status();
  if (flight_.front().job.blocks()) return FailFlight(error);
  if (IsBroken(error)) {
    doubt_ = {sent_on_.epoch, sent_on_.connections, now,
              doubt_ ? doubt_->until : now + kLongestDoubt};
  }
  if (edit_retries_.Schedule(error, now)) return;
  // A server that predates numbers refuses a batch with the error of the call.
  doubt_ ? FailFlight(InDoubt(error.message())) : Refuse(error);
}

void EditMachine::Accept(const v1::EditResult& result) {
  const absl::flat_hash_set<uint32_t> skipped(result.skipped_nodes().begin(),
                                              result.skipped_nodes().end());
  suspects_ -= std::min(suspects_, flight_.size());
  int place = 0;
  while (!flight_.empty()) {
    const Entry& entry = flight_.front();
    const v1::EditBatch& edits = *entry.job.batch.message;
    EditOutcome& outcome = *entry.outcome;
    outcome.epoch = sent_on_.epoch;
    outcome.revision = result.revision();
    for (int i = 0; i < edits.edits_size(); ++i, ++place) {
      if (!IsMotion(edits))
        outcome.ids.push_back(place < result.ids_size() ? result.ids(place) : 0);
    }
    if (!skipped.empty()) NoteSkipped(edits, skipped, outcome.skipped_nodes);
    if (entry.job.wants_undo && (result.has_undo() || !result.abridged())) {
      outcome.undo = result.undo().SerializeAsString();
    }
    if (!result.save_error().empty() && !std::exchange(outcome.is_unsaved, true)) {
      outcome.warnings.push_back("applied, but a restart would lose it: " + result.save_error());
    }
    if (entry.rebinds) rebound_revision_ = result.revision();
    Finish(flight_, flight_.begin(), absl::OkStatus());
  }
}

void EditMachine::Refuse(const absl::Status& refusal) {
  Entry& first = flight_.front();
  if (flight_.size() > 1) {
    suspects_ = flight_.size();
  } else if (absl::IsFailedPrecondition(refusal) && first.job.batch.assets != nullptr &&
             !first.uploaded_again) {
    // The world may have dropped an asset since it was sent.
    first.needs_upload = first.uploaded_again = true;
    suspects_ = 0;
  } else {
    return FailFlight(refusal);
  }
  queue_.splice(queue_.begin(), flight_);
}

void EditMachine::FailFlight(const absl::Status& status) {
  suspects_ = 0;
  while (!flight_.empty()) Finish(flight_, flight_.begin(), status);
}

void EditMachine::Finish(Entries& entries, Entries::iterator entry, const absl::Status& status) {
  const std::shared_ptr<EditOutcome> outcome = std::move(entry->outcome);
  outcome->status.Update(status);
  entries.erase(entry);
  if (outcome.use_count() > 1) return;
  std::vector<uint32_t>& skipped = outcome->skipped_nodes;
  std::ranges::sort(skipped);
  skipped.erase(std::unique(skipped.begin(), skipped.end()), skipped.end());
  outcomes_.push_back(std::move(*outcome));
}

std::optional<UploadCall> EditMachine::PollUpload(StreamTime now) {
  Expire(now);
  const auto entry = std::ranges::find_if(queue_, &Entry::needs_upload);
  if (uploading_ != nullptr || entry == queue_.end()) return std::nullopt;
  if (!entry->job.blocks() && (!stream_.connected || now < upload_retries_.next)) {
    return std::nullopt;
  }
  uploading_ = entry->job.batch.assets;
  return UploadCall{uploading_, entry->job.deadline};
}

void EditMachine::HandleUpload(const absl::StatusOr<UploadAnswer>& answer, StreamTime now) {
  const auto entry = std::ranges::find(queue_, std::exchange(uploading_, nullptr),
                                       [](const Entry& one) { return one.job.batch.assets; });
  if (entry == queue_.end()) return;  // Its time ran out.
  if (!answer.ok() && !entry->job.blocks() && upload_retries_.Schedule(answer.status(), now)) {
    return;
  }
  upload_retries_ = {};
  if (!answer.ok()) return Finish(queue_, entry, answer.status());
  for (size_t i = 0; i < answer->ids.size(); ++i) *entry->job.batch.id_fields[i] = answer->ids[i];
  if (!answer->warnings.empty()) entry->outcome->warnings = answer->warnings;
  entry->needs_upload = false;
}

StreamTime EditMachine::wake_time(StreamTime now) const {
  // Whatever is left waits for a retry, a deadline, the stream or a newer scene.
  return queue_.empty() && flight_.empty() ? kNever : now + kStreamCheck;
}

size_t EditMachine::bytes() const {
  size_t bytes = 0;
  for (const Entries* entries : {&queue_, &flight_}) {
    for (const Entry& entry : *entries) bytes += entry.job.bytes();
  }
  return bytes;
}

}  // namespace remora
