#include "absl/strings/str_cat.h"
#include "client/conversions.h"
#include "client/ticket_impl.h"

namespace remora {
namespace {

constexpr const char* kNotDone = "the ticket is not done yet";

}  // namespace

void Ticket::Impl::Complete(TicketResult result) {
  result_ = std::move(result);
  error_ = std::string(result_.status.message());
  for (const std::string& warning : result_.warnings) warnings_.push_back(warning.c_str());
  const std::lock_guard lock(mutex_);
  done_ = true;
  completed_.notify_all();
}

bool Ticket::Impl::Await(std::chrono::milliseconds timeout) {
  if (done_ || timeout.count() <= 0) return done_;
  std::unique_lock lock(mutex_);
  return completed_.wait_for(lock, timeout, [&] { return done(); });
}

RemoraOutcome Ticket::Impl::View() const {
  return {.code = static_cast<RemoraCode>(result_.status.code()),
          .error = error_.c_str(),
          .revision = result_.revision,
          .ids = result_.ids.data(),
          .id_count = result_.ids.size(),
          .skipped_nodes = result_.skipped_nodes.data(),
          .skipped_node_count = result_.skipped_nodes.size(),
          .warnings = warnings_.data(),
          .warning_count = warnings_.size(),
          .direct_lux = result_.direct_lux.data(),
          .direct_count = result_.direct_lux.size()};
}

bool Ticket::done() const { return impl_ == nullptr || impl_->done(); }

Status Ticket::Wait(double timeout_s) const {
  if (impl_ == nullptr) return {};
  if (!impl_->Await(ToTimeout(timeout_s))) return {kRemoraDeadlineExceeded, kNotDone};
  return ToPublic(impl_->result().status);
}

RemoraOutcome Ticket::outcome() const {
  if (impl_ == nullptr) return {.error = ""};
  if (!impl_->done()) return {.code = kRemoraDeadlineExceeded, .error = kNotDone};
  return impl_->View();
}

absl::StatusOr<std::shared_ptr<Ticket::Impl>> TicketBook::Issue() const {
  if (counted_.use_count() > kMaxTickets) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the client has ", kMaxTickets, " tickets already: release those that are done"));
  }
  return std::make_shared<Ticket::Impl>(counted_);
}

absl::Status ClientClosed() {
  return absl::CancelledError("the client was closed before the server answered");
}

}  // namespace remora
