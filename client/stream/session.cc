#include "client/stream/session.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "client/stream/outbox.h"
#include "client/stream/pager.h"
#include "client/stream/replica.h"
#include "proto/codec/compression.h"
#include "proto/codec/wire.h"
#include "remora/v1/scene.pb.h"

namespace remora {
namespace {

constexpr std::chrono::milliseconds kFirstRetry{50};
constexpr std::chrono::milliseconds kSlowestRetry{2000};

// What the mirror has asked for again.
struct Redeliveries {
  bool all = false;
  bool wanted = false;
  std::vector<Key> keys;

  [[nodiscard]] bool any() const { return all || wanted || !keys.empty(); }
};

// Three threads share the work: the keeper pages the file and redelivers, the reader connects and
// applies the server's messages, and the writer, which lives as long as a stream, sends ours.
class ThreadedSession final : public Session {
 public:
  ThreadedSession(SessionOptions options, std::shared_ptr<Connection> connection,
                  std::unique_ptr<CacheReader> file)
      : options_(std::move(options)),
        connection_(std::move(connection)),
        file_(std::move(file)),
        replica_(options_.table_cells),
        outbox_(options_.bytes_per_second) {
    if (file_) {
      pager_.emplace(*file_);
      replica_.SetLattice(*(state_.lattice = file_->info().lattice));
    }
    keeper_ = std::thread([this] { Keep(); });
    if (connection_) reader_ = std::thread([this] { Reconnect(); });
  }

  ThreadedSession(const ThreadedSession&) = delete;
  ThreadedSession& operator=(const ThreadedSession&) = delete;

  ~ThreadedSession() override {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
      if (call_ != nullptr) call_->Cancel();
    }
    for_keeper_.notify_all();
    for_stream_.notify_all();
    keeper_.join();
    if (reader_.joinable()) reader_.join();
  }

  absl::Status SetViews(std::span<const ViewRequest> views) override {
    if (absl::Status status = CheckViews(views); !status.ok()) return status;
    const std::lock_guard lock(mutex_);
    if (outbox_.SetViews(views, state_.lattice.value_or(Lattice()).cell_size_m)) InterestChanged();
    return absl::OkStatus();
  }

  absl::Status SetSpots(std::span<const SpotRequest> spots) override {
    if (absl::Status status = CheckSpots(spots); !status.ok()) return status;
    const std::lock_guard lock(mutex_);
    if (outbox_.SetSpots(spots)) InterestChanged();
    return absl::OkStatus();
  }

  void SetBytesPerSecond(uint32_t bytes_per_second) override {
    const std::lock_guard lock(mutex_);
    outbox_.SetBytesPerSecond(bytes_per_second);
    for_stream_.notify_all();
  }

  absl::Status SubmitRays(std::span<const RayRequest> rays) override {
    if (!connection_) return absl::FailedPreconditionError("only a server can trace rays");
    if (rays.size() > kMaxLiveRays) {
      return absl::ResourceExhaustedError(
          absl::StrCat(rays.size(), " rays, and the limit is ", kMaxLiveRays));
    }
    const std::lock_guard lock(mutex_);
    outbox_.AddRays(rays);
    InterestChanged();
    return absl::OkStatus();
  }

  absl::Status SubmitSamples(std::span<const RadianceSample> samples, uint64_t revision) override {
    if (!connection_) return absl::FailedPreconditionError("only a server can take samples");
    const std::lock_guard lock(mutex_);
    for_stream_.notify_all();
    return outbox_.AddSamples(samples, revision);
  }

  TakenChanges TakeChanges(std::span<KeyedCell> out) override {
    std::unique_lock lock(mutex_);
    if (!std::exchange(mirrored_, true)) {
      redeliveries_.all = true;
      for_keeper_.notify_one();
    }
    // Until the queue has started afresh, what is in it is for the mirror before.
    if (redeliveries_.all || restarting_)
      return {0, false, true, state_.lattice.value_or(Lattice())};
    const bool coming = redeliveries_.any() || redelivering_;
    lock.unlock();
    TakenChanges taken = replica_.changes().Take(out);
    taken.more |= coming;
    return taken;
  }

  void Redeliver(std::span<const Key> keys) override {
    if (keys.empty()) return;
    const std::lock_guard lock(mutex_);
    if (redeliveries_.keys.size() + keys.size() > options_.table_cells) {
      redeliveries_.wanted = true;
    } else {
      redeliveries_.keys.insert(redeliveries_.keys.end(), keys.begin(), keys.end());
    }
    for_keeper_.notify_one();
  }

  void RedeliverWanted() override {
    const std::lock_guard lock(mutex_);
    redeliveries_.wanted = true;
    for_keeper_.notify_one();
  }

  void RedeliverAll() override {
    const std::lock_guard lock(mutex_);
    redeliveries_.all = mirrored_ = true;
    for_keeper_.notify_one();
  }

  [[nodiscard]] CachedLight Sample(dvec3 position_m, vec3 geometric_normal, vec3 shading_normal,
                                   float footprint_m) const override {
    return replica_.Sample(position_m, geometric_normal, shading_normal, footprint_m);
  }

  [[nodiscard]] SessionState state() const override {
    const uint64_t waiting_bytes = replica_.changes().size() * sizeof(KeyedCell);
    const std::lock_guard lock(mutex_);
    SessionState state = state_;
    state.error.Update(file_error_);
    state.host_bytes += waiting_bytes;
    const uint64_t serial = outbox_.interest().serial;
    state.settled =
        connection_ ? state.connected && settled_serial_ == serial : paged_serial_ == serial;
    return state;
  }

  [[nodiscard]] std::shared_ptr<const v1::SceneState> scene() const override {
    const std::lock_guard lock(mutex_);
    return scene_;
  }

  void Wait(std::chrono::milliseconds timeout) override {
    std::unique_lock lock(mutex_);
    for_caller_.wait_for(lock, timeout, [&] { return moved_on_; });
    moved_on_ = false;
  }

  [[nodiscard]] std::shared_ptr<Connection> connection() const override { return connection_; }
  [[nodiscard]] const CacheReader* file() const override { return file_.get(); }

 private:
  // Needs `mutex_`.
  void InterestChanged() {
    for_stream_.notify_all();
    if (file_) for_keeper_.notify_one();
  }

  // Needs both locks, and follows the changes that it reports.
  void Report() {
    state_.lattice = replica_.lattice();
    state_.cells = replica_.cell_count();
    state_.bricks = replica_.bricks().size();
    state_.host_bytes = state_.cells * sizeof(QuantizedCell) +
                        replica_.bricks().capacity() * (sizeof(BrickId) + sizeof(Brick));
    state_.cells_received = replica_.totals().cells_received;
    state_.bricks_checked = replica_.totals().bricks_checked;
    state_.mismatches = replica_.totals().mismatches;
    moved_on_ = true;
    for_caller_.notify_all();
  }

  // These need `replica_mutex_`.
  [[nodiscard]] bool FileFits() const {
    return file_ && replica_.lattice() == file_->info().lattice;
  }
  [[nodiscard]] Demand DemandOf(const InterestSnapshot& interest) const {
    return {replica_.lattice().value_or(Lattice()), interest.views, *interest.spots};
  }

  void PageIfOffline() {
    std::unique_lock lock(mutex_);
    if (!file_ || streaming_ || paged_serial_ == outbox_.interest().serial) return;
    const InterestSnapshot interest = outbox_.interest();
    lock.unlock();
    const absl::Status status =
        FileFits() ? pager_->Page(DemandOf(interest), replica_) : absl::OkStatus();
    lock.lock();
    paged_serial_ = interest.serial;
    file_error_ = status;
    Report();
  }

  void Keep() {
    std::unique_lock lock(mutex_);
    while (true) {
      for_keeper_.wait(lock, [&] {
        return closing_ || redeliveries_.any() ||
               (file_ && !streaming_ && paged_serial_ != outbox_.interest().serial);
      });
      if (closing_) return;
      const Redeliveries asked = std::exchange(redeliveries_, {});
      const InterestSnapshot interest = outbox_.interest();
      redelivering_ = asked.any();
      restarting_ = asked.all;
      lock.unlock();

      const std::lock_guard replica_lock(replica_mutex_);
      if (asked.all) replica_.RedeliverAll();
      if (asked.wanted) replica_.RedeliverWanted(DemandOf(interest));
      replica_.Redeliver(asked.keys);
      lock.lock();
      redelivering_ = restarting_ = false;
      lock.unlock();
      PageIfOffline();
      lock.lock();
      Report();
    }
  }

  void Reconnect() {
    absl::BitGen random;
    std::chrono::milliseconds delay = kFirstRetry;
    std::unique_lock lock(mutex_);
    while (!closing_) {
      const std::unique_ptr<Call> call = connection_->Start("Subscribe");
      call_ = call.get();
      lock.unlock();
      const auto start = std::chrono::steady_clock::now();
      const absl::Status status = Stream(*call);
      lock.lock();
      call_ = nullptr;
      if (std::exchange(state_.connected, false)) outbox_.DropSamples();
      state_.error = status;
      moved_on_ = true;
      for_caller_.notify_all();
      for_keeper_.notify_one();

      // Clients that lost a server together should not all come back together.
      const bool lasted = std::chrono::steady_clock::now() - start > kSlowestRetry;
      delay = lasted ? kFirstRetry : std::min(delay * 3 / 2, kSlowestRetry);
      for_stream_.wait_for(lock, delay * absl::Uniform(random, 0.5, 1.0), [&] { return closing_; });
    }
  }

  // Runs one stream to its end, and returns why it ended.
  absl::Status Stream(Call& call) {
    call.Connect();
    std::thread writer([this, &call, hello = Greet()] { WriteMessages(call, hello); });
    absl::Status status;
    v1::ServerMessage message;
    scene_bytes_.clear();
    for (bool first = true; status.ok() && call.Read(&message); first = false) {
      status = message.has_welcome() == first
                   ? Receive(message)
                   : absl::DataLossError("the server's welcome is out of place");
    }
    {
      const std::lock_guard lock(mutex_);
      streaming_ = false;
    }
    for_stream_.notify_all();
    if (!status.ok()) call.Cancel();
    writer.join();
    status.Update(call.Finish());
    status.Update(absl::UnavailableError("the server ended the stream"));
    return status;
  }

  // From here on only the server changes the replica, until the stream ends.
  v1::ClientMessage Greet() {
    const std::lock_guard replica_lock(replica_mutex_);
    PageIfOffline();
    if (pager_) pager_->OfferAllAgain();
    v1::ClientMessage message;
    replica_.Describe(*message.mutable_hello());
    message.mutable_hello()->set_follow_scene(options_.follow_scene);
    message.mutable_budget()->set_table_cells(options_.table_cells);
    const std::lock_guard lock(mutex_);
    message.mutable_budget()->set_bytes_per_second(outbox_.bytes_per_second());
    streaming_ = true;
    settled_serial_.reset();
    outbox_.Restart();
    return message;
  }

  void WriteMessages(Call& call, const v1::ClientMessage& hello) {
    if (!call.Write(hello)) return;
    while (true) {
      std::unique_lock lock(mutex_);
      for_stream_.wait(lock, [&] { return !streaming_ || outbox_.due(); });
      if (!streaming_) return;
      const Outgoing outgoing = outbox_.Take();
      lock.unlock();
      if (outgoing.interest && file_) {
        const v1::ClientMessage offer = Offer(*outgoing.interest);
        if (offer.offered().ids_size() > 0 && !call.Write(offer)) return;
      }
      if (!call.Write(outgoing.ToMessage(options_.table_cells))) return;
    }
  }

  v1::ClientMessage Offer(const InterestSnapshot& interest) {
    v1::ClientMessage message;
    const std::lock_guard replica_lock(replica_mutex_);
    // What the file fails to give, the server sends.
    if (FileFits()) pager_->Offer(DemandOf(interest), *message.mutable_offered()).IgnoreError();
    return message;
  }

  absl::Status Receive(const v1::ServerMessage& message) {
    std::shared_ptr<const v1::SceneState> scene;
    if (!message.scene().empty()) {
      absl::StatusOr<std::string> bytes =
          Decompress(message.scene(), kMaxSceneStateBytes, scene_bytes_);
      auto parsed = std::make_shared<v1::SceneState>();
      if (!bytes.ok() || !parsed->ParseFromString(*bytes)) {
        return absl::DataLossError("the server sent a scene that can't be read");
      }
      scene_bytes_ = *std::move(bytes);
      scene = std::move(parsed);
    }

    const std::lock_guard replica_lock(replica_mutex_);
    absl::Status status = replica_.Apply(message, file_.get());
    if (pager_) {
      BrickId id = 0;
      for (const uint64_t step : message.withdrawn()) pager_->OfferAgain(id += step);
    }
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    const double latency_ms = std::chrono::duration<double, std::milli>(now).count() -
                              static_cast<double>(message.tick_time_us()) / 1000;
    if (message.tick_time_us() != 0 && options_.on_latency) options_.on_latency(latency_ms);

    const std::lock_guard lock(mutex_);
    if (status.ok()) {
      Note(message);
      if (scene) scene_.swap(scene);
      if (message.tick_time_us() != 0) state_.latency_ms = latency_ms;
      outbox_.Acknowledge();
      for_stream_.notify_all();
    }
    Report();
    return status;
  }

  // Needs `mutex_`.
  void Note(const v1::ServerMessage& message) {
    ++state_.messages_received;
    state_.bytes_received += message.ByteSizeLong() + kFramingBytes;
    if (message.has_welcome()) {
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

  const SessionOptions options_;
  const std::shared_ptr<Connection> connection_;
  const std::unique_ptr<CacheReader> file_;

  // Held for long, so the caller's threads never take it. It comes before `mutex_`.
  std::mutex replica_mutex_;
  Replica replica_;
  std::optional<Pager> pager_;

  mutable std::mutex mutex_;
  std::condition_variable for_keeper_;
  std::condition_variable for_stream_;
  std::condition_variable for_caller_;
  Outbox outbox_;
  SessionState state_;
  absl::Status file_error_;
  std::shared_ptr<const v1::SceneState> scene_;
  Redeliveries redeliveries_;
  std::optional<uint64_t> settled_serial_;
  uint64_t paged_serial_ = 0;
  Call* call_ = nullptr;
  bool mirrored_ = false;
  bool redelivering_ = false;
  bool restarting_ = false;
  bool streaming_ = false;
  bool moved_on_ = false;
  bool closing_ = false;

  std::string scene_bytes_;  // The reader's own.
  std::thread keeper_;
  std::thread reader_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Session>> Session::Open(const SessionOptions& options) {
  if (!options.server && options.file.empty()) {
    return absl::InvalidArgumentError("a session needs a server or a baked file");
  }
  if (options.table_cells < kMinTableCells || options.table_cells > kMaxTableCells) {
    return absl::InvalidArgumentError(absl::StrCat("a table holds from ", kMinTableCells, " to ",
                                                   kMaxTableCells, " cells, not ",
                                                   options.table_cells));
  }
  absl::StatusOr<std::shared_ptr<Connection>> connection = nullptr;
  if (options.server) connection = Connection::Create(*options.server);
  if (!connection.ok()) return connection.status();
  absl::StatusOr<std::unique_ptr<CacheReader>> file = nullptr;
  if (!options.file.empty()) file = CacheReader::Open(options.file);
  if (!file.ok()) return file.status();
  return std::make_unique<ThreadedSession>(options, *std::move(connection), *std::move(file));
}

}  // namespace remora
