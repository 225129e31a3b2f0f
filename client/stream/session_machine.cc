#include "client/stream/session_machine.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/reflect/buffer_maths.h"
#include "proto/codec/compression.h"
#include "proto/codec/wire.h"
#include "remora/v1/scene.pb.h"

namespace remora {
namespace {

// A server that answers makes up for the file, so its code says whether the trouble may pass.
absl::Status WithFileError(absl::Status server, const absl::Status& file) {
  if (file.ok()) return server;
  server.Update(absl::UnavailableError("the server has not answered yet"));
  return {server.code(), absl::StrCat(server.message(), "; and ", file.message())};
}

}  // namespace

SessionMachine::SessionMachine(SessionMachineOptions options, Replica& replica)
    : options_(std::move(options)),
      replica_(replica),
      probes_(options_.probes),
      outbox_(replica.table_cells(), options_.probes),
      phase_(options_.has_server ? Phase::kWaiting : Phase::kNoServer),
      random_(options_.seed) {
  if (!options_.file) return;
  pager_.emplace(*options_.file);
  replica_.SetLattice(options_.file->lattice);
}

void SessionMachine::Request(const SessionRequests& requests) {
  outbox_.Add(requests);
  const Redeliveries& asked = requests.redeliveries;
  if (asked.all) replica_.RedeliverAll();
  if (asked.wanted) replica_.RedeliverWanted(CurrentDemand());
  replica_.Redeliver(asked.keys);
  if (asked.any()) ++generation_;
}

std::optional<uint64_t> SessionMachine::Handle(const TransportEvent& event, StreamTime now) {
  using Kind = TransportEvent::Kind;
  if (event.kind == Kind::kOpened && phase_ == Phase::kOpening) SendHello(now);
  if (event.kind == Kind::kWritten) writable_ = true;
  if (event.kind == Kind::kClosed) BackOff(event.status, now);
  if (event.kind != Kind::kMessage || !open()) return std::nullopt;

  ++generation_;
  v1::ServerMessage message;
  absl::Status status = message.ParseFromString(event.bytes)
                            ? Receive(message)
                            : absl::DataLossError("the server sent a message that can't be read");
  if (!status.ok()) {
    Abandon(std::move(status));
    return std::nullopt;
  }
  ++state_.messages_received;
  state_.bytes_received += event.bytes.size() + kFramingBytes;
  if (message.tick_time_us() == 0) return std::nullopt;
  return message.tick_time_us();
}

std::optional<TransportCommand> SessionMachine::Poll(StreamTime now) {
  using Kind = TransportCommand::Kind;
  if (phase_ == Phase::kWaiting && now >= wake_time()) {
    phase_ = Phase::kOpening;
    attempted_at_ = now;
    return TransportCommand{Kind::kOpen};
  }
  if (phase_ == Phase::kOpening && now >= wake_time()) {
    Abandon(absl::UnavailableError("the server did not answer in time"));
  }
  if (std::exchange(close_due_, false)) return TransportCommand{Kind::kClose};
  if (!open()) PageFromFile();
  if (!open() || !writable_) return std::nullopt;

  if (unwritten_.empty() && outbox_.due()) SendOutbox(now);
  if (unwritten_.empty()) return std::nullopt;
  TransportCommand write{Kind::kWrite, std::move(unwritten_.front())};
  unwritten_.pop_front();
  writable_ = false;
  return write;
}

StreamTime SessionMachine::wake_time() const {
  if (phase_ == Phase::kWaiting) return retry_at_;
  return phase_ == Phase::kOpening ? attempted_at_ + kOpenTimeout : kNever;
}

SessionState SessionMachine::state() const {
  SessionState state = state_;
  state.error = options_.has_server ? WithFileError(state_.error, file_error_) : file_error_;
  state.settled = options_.has_server ? state.connected && settled_serial_ == interest_serial()
                                      : paged_serial_ == interest_serial();
  state.lattice = replica_.lattice();
  state.cells = replica_.cell_count();
  state.bricks = replica_.bricks().size();
  state.host_bytes = state.cells * sizeof(QuantizedCell) +
                     replica_.bricks().capacity() * (sizeof(BrickId) + sizeof(Brick));
  state.probes = probes() != nullptr ? probes()->probes().size() : 0;
  state.host_bytes += state.probes * (sizeof(Probe) + kRemoraProbeWords * sizeof(uint32_t));
  state.probe_bytes_received = probes_.bytes_received();
  state.cells_received = replica_.totals().cells_received;
  state.bricks_checked = replica_.totals().bricks_checked;
  state.mismatches = replica_.totals().mismatches;
  return state;
}

bool SessionMachine::FileFits() const {
  return options_.file && replica_.lattice() == options_.file->lattice;
}

Demand SessionMachine::CurrentDemand() const {
  const InterestSnapshot& interest = outbox_.interest();
  return {replica_.lattice().value_or(Lattice()), interest.views, *interest.spots};
}

void SessionMachine::PageFromFile() {
  if (!pager_ || paged_serial_ == interest_serial()) return;
  absl::Status paged;
  if (FileFits()) {
    paged = pager_->Page(CurrentDemand(), replica_);
    paged.Update(probes_.Page(*options_.file, outbox_.interest().views, *outbox_.interest().spots));
  }
  // Damage stays when the views move on, and a caller that looks only now and then must hear of it.
  if (!absl::IsDataLoss(file_error_)) file_error_ = paged;
  paged_serial_ = interest_serial();
  ++generation_;
}

// The hello lists what the replica holds, which is how a stream resumes. From here on only the
// server changes the replica, until the stream ends.
void SessionMachine::SendHello(StreamTime now) {
  PageFromFile();
  if (pager_) pager_->OfferAllAgain();
  v1::ClientMessage message = outbox_.Restart(now);
  replica_.Describe(*message.mutable_hello());
  probes_.Describe(*message.mutable_hello());
  message.mutable_hello()->set_follow_scene(options_.follow_scene);
  unwritten_ = {message.SerializeAsString()};
  writable_ = true;
  scene_bytes_.clear();
  settled_serial_.reset();
  phase_ = Phase::kGreeting;
}

void SessionMachine::SendOutbox(StreamTime now) {
  const v1::ClientMessage message = outbox_.Take(now);
  // An offer goes ahead in a message of its own, as it and the spots could exceed the size limit.
  if (message.has_interest() && FileFits()) {
    v1::ClientMessage offer;
    // What the file fails to give, the server sends.
    pager_->Offer(CurrentDemand(), *offer.mutable_offered()).IgnoreError();
    if (offer.offered().ids_size() > 0) unwritten_.push_back(offer.SerializeAsString());
  }
  unwritten_.push_back(message.SerializeAsString());
}

absl::Status SessionMachine::Receive(const v1::ServerMessage& message) {
  if (message.has_welcome() != (phase_ == Phase::kGreeting)) {
    return absl::DataLossError("the server's welcome is out of place");
  }
  absl::StatusOr<std::shared_ptr<const v1::SceneState>> scene = scene_;
  if (!message.scene().empty()) scene = DecodeScene(message.scene());
  if (!scene.ok()) return scene.status();

  absl::Status status = replica_.Apply(message, options_.file ? &*options_.file : nullptr);
  if (status.ok()) status = probes_.Apply(message, replica_.lattice().value_or(Lattice()));
  if (!status.ok()) return status;
  if (pager_) {
    BrickId id = 0;
    for (const uint64_t step : message.withdrawn()) pager_->OfferAgain(id += step);
  }
  scene_ = *std::move(scene);
  RecordProgress(message);
  outbox_.Acknowledge();
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const v1::SceneState>> SessionMachine::DecodeScene(
    const std::string& frame) {
  absl::StatusOr<std::string> bytes = Decompress(frame, kMaxSceneStateBytes, scene_bytes_);
  auto scene = std::make_shared<v1::SceneState>();
  if (!bytes.ok() || !scene->ParseFromString(*bytes)) {
    return absl::DataLossError("the server sent a scene that can't be read");
  }
  scene_bytes_ = *std::move(bytes);
  return scene;
}

void SessionMachine::RecordProgress(const v1::ServerMessage& message) {
  if (message.has_welcome()) {
    phase_ = Phase::kStreaming;
    state_.connected = true;
    state_.error = file_error_ = absl::OkStatus();
    state_.epoch = message.welcome().epoch();
    ++state_.connections;
    paged_serial_ = 0;
  }
  // A new stream starts from zero, which is left unsaid.
  if (message.has_progress() || message.has_welcome()) {
    const v1::Progress& progress = message.progress();
    state_.revision = progress.revision();
    state_.lit_revision = progress.lit_revision();
    state_.latest_revision = std::max(progress.revision(), progress.latest_revision());
    settled_serial_.reset();
    if (progress.settled()) settled_serial_ = progress.interest_serial();
  }
  if (message.has_submitted() || message.has_welcome()) {
    const v1::SubmitCounts& counts = message.submitted();
    state_.rays_accepted = counts.rays_accepted();
    state_.rays_dropped = counts.rays_invalid();
    state_.samples_accepted = counts.samples_accepted();
    state_.samples_dropped =
        counts.samples_stale() + counts.samples_invalid() + counts.samples_overflowed();
  }
}

void SessionMachine::Abandon(absl::Status reason) {
  phase_ = Phase::kClosing;
  close_due_ = true;
  close_reason_ = std::move(reason);
}

void SessionMachine::BackOff(const absl::Status& status, StreamTime now) {
  // Samples would be stale by the time that they could be sent.
  if (std::exchange(state_.connected, false)) outbox_.DropSamples();
  state_.error = std::exchange(close_reason_, absl::OkStatus());
  state_.error.Update(status);
  state_.error.Update(absl::UnavailableError("the server ended the stream"));
  close_due_ = false;
  unwritten_.clear();
  ++generation_;

  const bool lasted = now - attempted_at_ > kLongestBackoff;
  backoff_ = lasted ? kShortestBackoff : std::min(backoff_ * 3 / 2, kLongestBackoff);
  // Clients that lost a server together should not all come back together.
  const double jitter = std::uniform_real_distribution(0.5, 1.0)(random_);
  retry_at_ = now + std::chrono::round<StreamClock::duration>(backoff_ * jitter);
  phase_ = Phase::kWaiting;
}

}  // namespace remora
