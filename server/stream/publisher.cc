#include "server/stream/publisher.h"

#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/stream/interest_feed.h"
#include "server/stream/sample_queue.h"
#include "server/stream/sender.h"

namespace remora {
namespace {

// Once this many cells wait for a round, the tick thread turns them into bricks itself, which slows
// it to what the stream can take. More would cost memory and delay; fewer would stall a large tick.
constexpr size_t kMaxQueuedCells = 1 << 21;

// No message is begun later in a round than this. Longer, messages carry light that has long
// waited; shorter, more of a round goes into visiting clients that it has no time to serve.
constexpr std::chrono::milliseconds kLongestRound{6};

// By default rounds take a third of the machine's threads, and leave the rest to the ticks, to gRPC
// and to any clients there. With more, finished messages wait for a core; with fewer, each client
// of a crowd is served less often.
int RoundThreads(int asked) {
  const int all = tbb::info::default_concurrency();
  return asked > 0 ? std::min(asked, all) : (all + 2) / 3;
}

// A cast takes the rays of further clients until it has this many. More cost the device's memory;
// with fewer, a crowd's tick waits for the device many times.
constexpr size_t kRaysPerCast = 16384;

// A subject's streams are one party, whose number is none of the clients'.
uint64_t PartyOf(const std::string& subject) {
  return subject.empty() ? 0 : std::hash<std::string>()(subject) | uint64_t{1} << 63;
}

// All that belongs to one client.
struct Link {
  Link(uint64_t id, const Lattice& lattice, const SubscriptionOptions& options,
       std::function<void()> on_ready)
      : id(id),
        party(PartyOf(options.subject)),
        subscription(lattice, options),
        on_ready(std::move(on_ready)),
        feed(id, party) {}

  // Whose share of the world it uses.
  [[nodiscard]] uint64_t account() const { return party != 0 ? party : id; }

  const uint64_t id;
  const uint64_t party;

  std::mutex mutex;  // Never held while a message is parsed or composed.
  Subscription subscription;

  std::mutex callback_mutex;
  std::function<void()> on_ready;  // Empty once the client has left.

  InterestFeed feed;  // The tick thread's own.

  // The round's own.
  Sender sender;
  uint64_t lit_serial = 0;
  std::optional<ClientProgress> progress;  // With none, the whole world's stands in.
  StreamTime wake_time = kNever;
};

using Links = std::vector<std::shared_ptr<Link>>;

// A client's interest as a tick had it, and how far that tick took it.
struct FedInterest {
  std::shared_ptr<Link> link;
  uint64_t serial = 0;
  std::optional<ClientProgress> progress{};
};

// What the tick thread has published, and no round has taken in yet.
struct Backlog {
  std::vector<std::vector<KeyedCell>> changes;
  size_t cells = 0;
  bool in_motion = false;
  std::vector<ProbeUpdate> probes;
  std::vector<FedInterest> fed;
};

class LockingPublisher final : public Publisher {
 public:
  explicit LockingPublisher(PublisherOptions options)
      : options_(std::move(options)),
        scenes_(options_.now, options_.on_scene_due, options_.on_round_due) {
    published_.lattice = options_.lattice;
    published_.epoch = options_.epoch;
  }

  absl::Status Restore(const CacheReader& file, World& world) override {
    if (file.info().lattice != options_.lattice) {
      return absl::FailedPreconditionError("the cache file has another cell size or origin");
    }
    // Of a file that the table can't hold, the coarsest levels are the best start.
    const uint64_t capacity = world.stats().capacity;
    std::vector<Brick> bricks;
    std::vector<KeyedCell> cells;
    for (size_t i = file.regions().size(); i-- > 0 && cells.size() < capacity;) {
      absl::StatusOr<std::vector<Brick>> page = file.ReadBricks(file.regions()[i]);
      if (!page.ok()) return page.status();
      for (Brick& brick : *page) {
        for (const QuantizedCell& cell : brick.cells) cells.push_back(Dequantize(brick.id, cell));
        bricks.push_back(std::move(brick));
      }
    }
    if (absl::Status status = world.Restore(cells); !status.ok()) return status;
    {
      const std::unique_lock lock = LockPublished();
      TakeInBacklog();
      published_.probes.Clear();  // An earlier world's would never be withdrawn.
      for (Brick& brick : bricks) {
        published_.created.push_back(brick.id);
        published_.store.Put(std::move(brick));
      }
    }
    options_.on_round_due();
    return absl::OkStatus();
  }

  void SetScene(SceneSource source, uint64_t revision) override {
    samples_.SetRevision(revision);
    scenes_.Set(std::move(source), revision);
    {
      const std::lock_guard lock(mutex_);
      progress_.scenes = &scenes_;
      progress_.revision = revision;
    }
    options_.on_round_due();
  }

  absl::Status Feed(World& world) override {
    std::unique_lock lock(mutex_);
    const Links links = links_;
    const std::vector<uint64_t> departed = std::exchange(departed_, {});
    lock.unlock();

    for (const uint64_t client : departed) world.SetInterest(client, {});
    const Links due = TakeTurns(links);
    for (size_t done = 0; done < due.size();) {
      const absl::StatusOr<size_t> count = FeedSome(world, std::span(due).subspan(done));
      if (!count.ok()) return count.status();
      done += *count;
    }
    if (due.size() < links.size()) options_.on_feed_due();
    fed_.clear();
    for (const std::shared_ptr<Link>& link : links) fed_.push_back({link, link->feed.serial()});
    if (const std::vector<SubmittedSample> samples = samples_.Take(); !samples.empty()) {
      world.Submit(samples);
    }
    return absl::OkStatus();
  }

  void Publish(TickResult result, uint64_t tick_time_us) override {
    for (FedInterest& fed : fed_) {
      const auto own =
          std::ranges::lower_bound(result.clients, fed.link->id, {}, &ClientProgress::client);
      if (own != result.clients.end() && own->client == fed.link->id) fed.progress = *own;
    }
    std::unique_lock lock(mutex_);
    if (backlog_.cells >= kMaxQueuedCells) {
      lock.unlock();
      const std::unique_lock published_lock = LockPublished();
      TakeInBacklog();
      lock.lock();
    }
    backlog_.cells += result.changes.size();
    std::ranges::move(result.probes, std::back_inserter(backlog_.probes));
    backlog_.in_motion |= result.in_motion;
    if (!result.changes.empty()) backlog_.changes.push_back(std::move(result.changes));
    if (!fed_.empty()) backlog_.fed.swap(fed_);
    progress_.lit_revision = result.lit_revision;
    progress_.settled = result.settled;
    progress_.tick_time_us = std::max(progress_.tick_time_us, tick_time_us);
    lock.unlock();
    fed_.clear();
    options_.on_round_due();
  }

  StreamTime Round() override {
    const std::unique_lock published_lock = LockPublished();
    const Links links = round_threads_.execute([&] { return TakeInBacklog(); });
    round_threads_.execute([&] { ServeInTurn(links); });
    published_.created.clear();
    Tally(links);
    StreamTime due = kNever;
    for (const std::shared_ptr<Link>& link : links) due = std::min(due, link->wake_time);
    return due;
  }

  StreamTime PackScene() override { return scenes_.Pack(); }

  std::unique_ptr<Subscriber> Subscribe(const SubscriptionOptions& options,
                                        std::function<void()> on_ready) override {
    const std::lock_guard lock(mutex_);
    links_.push_back(
        std::make_shared<Link>(++clients_, options_.lattice, options, std::move(on_ready)));
    return std::make_unique<LinkedSubscriber>(*this, links_.back());
  }

  absl::Status SubmitSamples(const v1::SampleBatch& batch, v1::SubmitCounts* counts) override {
    absl::Status status = samples_.Add(0, batch, *counts);
    options_.on_feed_due();
    return status;
  }

  void Save(CacheWriter& file) override {
    std::unique_lock lock = LockPublished();
    TakeInBacklog();
    const std::vector<BrickVersionPtr> versions = published_.store.Snapshot();
    lock.unlock();
    std::vector<const Brick*> bricks;
    bricks.reserve(versions.size());
    for (const BrickVersionPtr& version : versions) bricks.push_back(&version->brick());
    file.AddBricks(bricks);
  }

  [[nodiscard]] PublisherStats stats() const override {
    const v1::SubmitCounts samples = samples_.totals();
    const StreamTime now = options_.now();
    const std::lock_guard lock(mutex_);
    PublisherStats stats = stats_;
    stats.subscribers = links_.size();
    stats.samples_accepted = samples.samples_accepted();
    stats.samples_stale = samples.samples_stale();
    stats.samples_invalid = samples.samples_invalid();
    stats.samples_overflowed = samples.samples_overflowed();
    stats.max_lag_ms = 1000 * SecondsBetween(std::min(oldest_unacknowledged_, now), now);
    return stats;
  }

 private:
  class LinkedSubscriber final : public Subscriber {
   public:
    LinkedSubscriber(LockingPublisher& publisher, std::shared_ptr<Link> link)
        : publisher_(publisher), options_(publisher.options_), link_(std::move(link)) {}

    LinkedSubscriber(const LinkedSubscriber&) = delete;
    LinkedSubscriber& operator=(const LinkedSubscriber&) = delete;

    ~LinkedSubscriber() override {
      {
        const std::lock_guard lock(link_->callback_mutex);
        link_->on_ready = nullptr;
      }
      {
        const std::lock_guard lock(publisher_.mutex_);
        std::erase(publisher_.links_, link_);
        publisher_.departed_.push_back(link_->id);
      }
      options_.on_round_due();
      options_.on_feed_due();
    }

    absl::Status Receive(std::string_view bytes) override {
      v1::ClientMessage message;
      absl::Status status = message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))
                                ? Deliver(message, bytes.size())
                                : absl::InvalidArgumentError("the message is not a ClientMessage");
      if (!status.ok()) Close(status);
      options_.on_round_due();
      if (message.has_interest() || message.has_rays() || message.has_samples()) {
        options_.on_feed_due();
      }
      return status;
    }

    void OnWritten() override {
      const std::lock_guard lock(link_->mutex);
      link_->subscription.OnWritten();
    }

    void Close(absl::Status status) override {
      {
        const std::lock_guard lock(link_->mutex);
        if (!link_->subscription.open()) return;
        link_->subscription.Close(std::move(status), options_.now());
      }
      options_.on_round_due();  // A round notes when the close times out.
    }

    std::optional<SubscriptionCommand> Poll() override {
      const std::lock_guard lock(link_->mutex);
      return link_->subscription.Poll(options_.now());
    }

   private:
    absl::Status Deliver(const v1::ClientMessage& message, size_t bytes) {
      Subscription& subscription = link_->subscription;
      std::unique_lock lock(link_->mutex);
      const v1::SubmitCounts before = subscription.submitted();
      absl::Status status = subscription.Receive(message, bytes, options_.now());
      if (message.has_rays()) publisher_.CountRays(before, subscription.submitted());
      if (!subscription.open() || !message.has_samples()) return status;

      lock.unlock();
      v1::SubmitCounts added;
      status = publisher_.samples_.Add(link_->account(), message.samples(), added);
      lock.lock();
      subscription.CountSamples(added);
      return status;
    }

    LockingPublisher& publisher_;
    const PublisherOptions& options_;
    std::shared_ptr<Link> link_;
  };

  // The clients that may be fed before this tick. A party that is alone keeps nobody waiting.
  static Links TakeTurns(const Links& links) {
    absl::flat_hash_map<uint64_t, size_t> streams(links.size());
    for (const std::shared_ptr<Link>& link : links) ++streams[link->account()];
    Links due;
    for (const std::shared_ptr<Link>& link : links) {
      if (link->feed.TakeTurn(streams[link->account()]) || streams.size() == 1) due.push_back(link);
    }
    return due;
  }

  // Feeds the first of `links`, one at least, and returns their number. Their rays are cast
  // together, as each cast waits for the device.
  absl::StatusOr<size_t> FeedSome(World& world, std::span<const std::shared_ptr<Link>> links) {
    std::vector<InterestChange> changes;
    std::vector<SubmittedRay> rays;
    while (changes.size() < links.size() && rays.size() < kRaysPerCast) {
      Link& link = *links[changes.size()];
      const std::lock_guard lock(link.mutex);
      changes.push_back(link.subscription.TakeInterest());
      for (const LiveRay& ray : changes.back().rays) rays.push_back(ray.ray);
    }
    absl::StatusOr<std::vector<std::optional<Spot>>> hits = std::vector<std::optional<Spot>>();
    if (!rays.empty()) hits = world.Cast(rays);
    if (!hits.ok()) return hits.status();

    const StreamTime now = options_.now();
    size_t first_hit = 0;
    for (size_t i = 0; i < changes.size(); ++i) {
      Link& link = *links[i];
      const auto own_hits = std::span(*hits).subspan(first_hit, changes[i].rays.size());
      first_hit += own_hits.size();
      link.feed.Feed(world, std::move(changes[i]), own_hits, now);
      const std::lock_guard lock(link.mutex);
      link.subscription.SetRaySpots(link.feed.ray_spots());
    }
    return changes.size();
  }

  void CountRays(const v1::SubmitCounts& before, const v1::SubmitCounts& after) {
    const std::lock_guard lock(mutex_);
    stats_.rays_accepted += after.rays_accepted() - before.rays_accepted();
    stats_.rays_invalid += after.rays_invalid() - before.rays_invalid();
  }

  // Under load one round follows another at once. The turnstile lets a waiting thread in between.
  std::unique_lock<std::mutex> LockPublished() {
    const std::lock_guard turn(turnstile_);
    return std::unique_lock(published_mutex_);
  }

  // Needs LockPublished. Returns the clients of that moment.
  Links TakeInBacklog() {
    std::unique_lock lock(mutex_);
    const Backlog backlog = std::exchange(backlog_, {});
    const WorldProgress progress = progress_;
    Links links = links_;
    lock.unlock();

    published_.progress = progress;
    published_.subscribers = links.size();
    for (const FedInterest& fed : backlog.fed) {
      fed.link->lit_serial = fed.serial;
      fed.link->progress = fed.progress;
    }
    published_.probes.Apply(backlog.probes);
    if (!backlog.changes.empty()) {
      const std::vector<BrickId> created = published_.store.Apply(
          backlog.changes, published_.progress.tick_time_us, backlog.in_motion);
      published_.created.insert(published_.created.end(), created.begin(), created.end());
    }
    return links;
  }

  // The next round begins with the first client that this one had no time for.
  void ServeInTurn(const Links& links) {
    const StreamTime deadline = options_.now() + kLongestRound;
    std::atomic<size_t> next = 0;
    std::atomic<size_t> served = 0;
    tbb::parallel_for(size_t{0}, links.size(), [&](size_t /*index*/) {
      const size_t turn = next++;
      const bool in_time = turn == 0 || options_.now() < deadline;
      Serve(*links[(first_in_turn_ + turn) % links.size()], in_time);
      if (in_time) ++served;
    });
    first_in_turn_ += served % std::max<size_t>(links.size(), 1);
  }

  // One message a round, so that a client that joins keeps no other waiting.
  void Serve(Link& link, bool in_time) const {
    std::unique_lock lock(link.mutex);
    const ClientState client = link.subscription.TakeState();
    const StreamTime close_time = link.subscription.wake_time();
    lock.unlock();

    const ClientProgress lit = link.progress.value_or(
        ClientProgress{link.id, published_.progress.lit_revision, published_.progress.settled});
    link.sender.Update(published_, client,
                       {link.lit_serial, lit.lit_revision, lit.settled, lit.probes}, options_.now(),
                       in_time);
    std::optional<v1::ServerMessage> message;
    if (in_time) message = link.sender.Compose(published_, options_.now());
    const StreamTime now = options_.now();
    link.wake_time = std::min(close_time, link.sender.wake_time(now));
    if (message) {
      std::string bytes = message->SerializeAsString();
      lock.lock();
      link.subscription.Send(std::move(bytes));
      lock.unlock();
    }
    if (!message && now < close_time) return;
    const std::lock_guard callback_lock(link.callback_mutex);
    if (link.on_ready) link.on_ready();
  }

  void Tally(const Links& links) {
    const std::lock_guard lock(mutex_);
    stats_.bricks = published_.store.brick_count();
    stats_.cells = published_.store.cell_count();
    oldest_unacknowledged_ = kNever;
    for (const std::shared_ptr<Link>& link : links) {
      const SenderTotals totals = link->sender.TakeTotals();
      stats_.messages_sent += totals.messages;
      stats_.bytes_sent += totals.bytes;
      stats_.bricks_sent += totals.bricks;
      stats_.cells_sent += totals.cells;
      stats_.bricks_encoded += totals.bricks_encoded;
      oldest_unacknowledged_ =
          std::min(oldest_unacknowledged_, link->sender.flow().oldest_unacknowledged());
    }
  }

  const PublisherOptions options_;
  SampleQueue samples_;
  SceneFeed scenes_;

  // The tick thread's own.
  std::vector<FedInterest> fed_;

  // Held for a whole round. It comes before a link's mutex, and that before `mutex_`.
  std::mutex turnstile_;
  std::mutex published_mutex_;
  Published published_;
  size_t first_in_turn_ = 0;
  tbb::task_arena round_threads_{RoundThreads(options_.threads)};

  mutable std::mutex mutex_;
  Backlog backlog_;
  WorldProgress progress_;
  Links links_;
  std::vector<uint64_t> departed_;
  uint64_t clients_ = 0;
  PublisherStats stats_;
  StreamTime oldest_unacknowledged_ = kNever;
};

}  // namespace

std::unique_ptr<Publisher> Publisher::Create(PublisherOptions options) {
  return std::make_unique<LockingPublisher>(std::move(options));
}

}  // namespace remora
