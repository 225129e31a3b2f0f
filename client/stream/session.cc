#include "client/stream/session.h"

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "client/stream/session_machine.h"
#include "proto/codec/wire.h"
#include "proto/files/probe_pages.h"

namespace remora {
namespace {

SessionMachineOptions MachineOptions(const SessionOptions& options, const CacheReader* file) {
  SessionMachineOptions machine;
  machine.has_server = options.server.has_value();
  if (file != nullptr) {
    machine.file = {file->info().lattice, std::bind_front(&CacheReader::ReadBricks, file),
                    [file](Key page) { return ReadProbePage(*file, page); }};
  }
  machine.follow_scene = options.follow_scene;
  machine.probes = options.probes;
  machine.seed = absl::Uniform<uint32_t>(absl::BitGen());
  return machine;
}

// Gives a SessionMachine a thread, a clock, a transport and a file. The application's threads never
// touch the machine, which may be busy decoding or reading: they queue requests, and read a copy of
// its state.
class ThreadedSession final : public Session {
 public:
  ThreadedSession(const SessionOptions& options, std::shared_ptr<Connection> connection,
                  std::unique_ptr<CacheReader> file)
      : on_latency_(options.on_latency),
        connection_(std::move(connection)),
        transport_(connection_ ? connection_->MakeTransport() : nullptr),
        file_(std::move(file)),
        replica_(options.table_cells),
        machine_(MachineOptions(options, file_.get()), replica_),
        requests_(options.table_cells, options.bytes_per_second),
        state_(machine_.state()),
        thread_([this] { Run(); }) {}

  ThreadedSession(const ThreadedSession&) = delete;
  ThreadedSession& operator=(const ThreadedSession&) = delete;

  ~ThreadedSession() override {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    Wake();
    thread_.join();
  }

  absl::Status SetViews(std::span<const ViewRequest> views) override {
    if (absl::Status status = CheckViews(views); !status.ok()) return status;
    Enqueue([&] { requests_.SetViews(views, state_.lattice.value_or(Lattice()).cell_size_m); });
    return absl::OkStatus();
  }

  absl::Status SetSpots(std::span<const SpotRequest> spots) override {
    if (absl::Status status = CheckSpots(spots); !status.ok()) return status;
    Enqueue([&] { requests_.SetSpots(spots); });
    return absl::OkStatus();
  }

  void SetBytesPerSecond(uint32_t bytes_per_second) override {
    Enqueue([&] { requests_.SetBytesPerSecond(bytes_per_second); });
  }

  absl::Status SubmitRays(std::span<const RayRequest> rays) override {
    if (!connection_) return absl::FailedPreconditionError("only a server can trace rays");
    absl::Status status;
    Enqueue([&] { status = requests_.SubmitRays(rays); });
    return status;
  }

  absl::Status SubmitSamples(std::span<const RadianceSample> samples, uint64_t revision) override {
    if (!connection_) return absl::FailedPreconditionError("only a server can take samples");
    absl::Status status;
    Enqueue([&] { status = requests_.SubmitSamples(samples, revision, samples_done_); });
    return status;
  }

  TakenChanges TakeChanges(std::span<KeyedCell> out) override {
    std::optional<Lattice> restarting;
    bool coming = false;
    Enqueue([&] {
      if (!std::exchange(mirrored_, true)) requests_.RedeliverAll();
      if (requests_.redeliveries().all || redelivering_all_) {
        restarting = state_.lattice.value_or(Lattice());
      }
      coming = requests_.redeliveries().any() || redelivering_;
    });
    // Until the queue has started afresh, what is in it is for the mirror before.
    if (restarting) return {0, false, true, *restarting};
    TakenChanges taken = replica_.changes().Take(out);
    taken.more |= coming;
    return taken;
  }

  void Redeliver(std::span<const Key> keys) override {
    Enqueue([&] { requests_.Redeliver(keys); });
  }

  void RedeliverWanted() override {
    Enqueue([&] { requests_.RedeliverWanted(); });
  }

  void RedeliverAll() override {
    Enqueue([&] {
      mirrored_ = true;
      requests_.RedeliverAll();
    });
  }

  [[nodiscard]] CachedLight Sample(dvec3 position_m, vec3 geometric_normal, vec3 shading_normal,
                                   float footprint_m) const override {
    return replica_.Sample(position_m, geometric_normal, shading_normal, footprint_m);
  }

  [[nodiscard]] ProbeSetPtr probes() const override {
    const std::lock_guard lock(mutex_);
    return probes_;
  }

  [[nodiscard]] SessionState state() const override {
    const uint64_t waiting_bytes = replica_.changes().size() * sizeof(KeyedCell);
    const std::lock_guard lock(mutex_);
    SessionState state = state_;
    state.host_bytes += waiting_bytes;
    state.settled &= state_serial_ == requests_.interest_serial();
    return state;
  }

  [[nodiscard]] std::shared_ptr<const v1::SceneState> scene() const override {
    const std::lock_guard lock(mutex_);
    return scene_;
  }

  void Wait(std::chrono::milliseconds timeout) override {
    std::unique_lock lock(mutex_);
    state_changed_.wait_for(lock, timeout, [&] { return generation_ != waited_generation_; });
    waited_generation_ = generation_;
  }

  [[nodiscard]] std::shared_ptr<Connection> connection() const override { return connection_; }
  [[nodiscard]] std::shared_ptr<const CacheReader> file() const override { return file_; }

 private:
  // Runs `change` under the lock, and wakes the thread if that left it something new.
  template <typename Change>
  void Enqueue(Change change) {
    std::unique_lock lock(mutex_);
    const bool was_woken = requests_.changed();
    change();
    const bool wake = requests_.changed() && !was_woken;
    lock.unlock();
    if (wake) Wake();
  }

  void Wake() {
    if (transport_) return transport_->Wake();
    requests_changed_.notify_one();
  }

  void Run() {
    for (TransportEvent event; PassRequests(); event = WaitForEvent()) {
      if (const auto tick_time_us = machine_.Handle(event, StreamClock::now())) {
        MeasureLatency(*tick_time_us);
      }
      // Polling may read the file, which the event's outcome should not wait for.
      CopyState();
      while (const auto command = machine_.Poll(StreamClock::now())) transport_->Execute(*command);
      CopyState();
    }
  }

  // False once the session is closing.
  bool PassRequests() {
    std::unique_lock lock(mutex_);
    if (closing_ || !requests_.changed()) return !closing_;
    const SessionRequests requests = requests_.Take();
    redelivering_ = requests.redeliveries.any();
    redelivering_all_ = requests.redeliveries.all;
    lock.unlock();
    machine_.Request(requests);
    lock.lock();
    redelivering_ = redelivering_all_ = false;
    return true;
  }

  TransportEvent WaitForEvent() {
    if (transport_) return transport_->Wait(machine_.wake_time());
    std::unique_lock lock(mutex_);
    requests_changed_.wait(lock, [&] { return closing_ || requests_.changed(); });
    return {};
  }

  void MeasureLatency(uint64_t tick_time_us) {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    latency_ms_ = std::chrono::duration<double, std::milli>(now).count() -
                  static_cast<double>(tick_time_us) / 1000;
    if (on_latency_) on_latency_(latency_ms_);
  }

  void CopyState() {
    // Only this thread writes them, so it reads them without the lock.
    const bool changed = generation_ != machine_.generation();
    if (!changed && samples_done_ == machine_.samples_done()) return;
    std::shared_ptr<const v1::SceneState> scene = machine_.scene();  // Freed after the lock is.
    ProbeSetPtr probes = machine_.probes();
    const std::lock_guard lock(mutex_);
    probes_.swap(probes);
    state_ = machine_.state();
    state_.latency_ms = latency_ms_;
    state_serial_ = machine_.interest_serial();
    scene_.swap(scene);
    samples_done_ = machine_.samples_done();
    generation_ = machine_.generation();
    if (changed) state_changed_.notify_all();
  }

  const std::function<void(double)> on_latency_;
  const std::shared_ptr<Connection> connection_;
  const std::unique_ptr<Transport> transport_;
  const std::shared_ptr<const CacheReader> file_;
  Replica replica_;

  // The thread's own.
  SessionMachine machine_;
  double latency_ms_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable requests_changed_;  // Used where there is no transport to wait on.
  std::condition_variable state_changed_;
  RequestQueue requests_;
  bool mirrored_ = false;
  bool redelivering_ = false;
  bool redelivering_all_ = false;
  bool closing_ = false;
  uint64_t waited_generation_ = 0;

  // Copies of the machine's, under `mutex_` too.
  SessionState state_;
  uint64_t state_serial_ = 0;
  std::shared_ptr<const v1::SceneState> scene_;
  ProbeSetPtr probes_;
  uint64_t samples_done_ = 0;
  uint64_t generation_ = 0;

  std::thread thread_;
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
  if (options.probes != 0 && (options.probes < kMinProbes || options.probes > kMaxProbes)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "probe_slots is ", options.probes, ", not between ", kMinProbes, " and ", kMaxProbes));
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
