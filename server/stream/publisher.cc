#include "server/stream/publisher.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "absl/random/random.h"
#include "remora/v1/scene.pb.h"
#include "server/stream/inbox.h"
#include "server/stream/sender.h"

namespace remora {
namespace {

// Past this many cells that wait to become bricks, the tick thread waits too.
constexpr size_t kMaxQueuedCells = 1 << 21;

// A round visits every subscriber, so rounds are no closer than this however many messages arrive.
constexpr std::chrono::milliseconds kShortestRound{2};
// No message is begun later in a round than this, so that none carries light that has long waited.
constexpr std::chrono::milliseconds kLongestRound{10};
// While a sender waits for its time, it is asked this often.
constexpr std::chrono::milliseconds kPollInterval{5};

// All that belongs to one client.
struct Link {
  Link(uint64_t id, const Lattice& lattice, SubscriberOptions options, SampleQueue& samples)
      : id(id),
        inbox(id, lattice, options.may_submit_samples, samples),
        on_message(std::move(options.on_message)) {}

  const uint64_t id;
  Inbox inbox;

  std::mutex outbox_mutex;
  std::deque<v1::ServerMessage> outbox;
  uint64_t messages_taken = 0;

  std::mutex callback_mutex;
  std::function<void()> on_message;  // Empty once the client has left.

  // The publisher's thread's own.
  Sender sender;
  uint64_t lit_serial = 0;
};

using Links = std::vector<std::shared_ptr<Link>>;
using FedSerials = std::vector<std::pair<std::shared_ptr<Link>, uint64_t>>;

// What has come in since the last round.
struct News {
  std::vector<std::vector<KeyedCell>> changes;
  size_t cells = 0;
  // Each runs on the publisher's thread, in order, after the changes are applied.
  std::vector<std::function<void(Published&)>> steps;
  uint64_t tick_time_us = 0;
  bool any = false;
};

uint64_t UnixMicroseconds() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

class ThreadedPublisher final : public Publisher {
 public:
  ThreadedPublisher(const Lattice& lattice, std::function<void()> on_work)
      : lattice_(lattice), on_work_(std::move(on_work)) {
    published_.lattice = lattice;
    published_.epoch = absl::Uniform<uint64_t>(absl::BitGen()) | 1;
    thread_ = std::thread([this] { Run(); });
  }

  ThreadedPublisher(const ThreadedPublisher&) = delete;
  ThreadedPublisher& operator=(const ThreadedPublisher&) = delete;

  ~ThreadedPublisher() override {
    Notify([&] { stopping_ = true; });
    thread_.join();
  }

  absl::Status Restore(const CacheReader& file, World& world) override {
    if (file.info().lattice != lattice_) {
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
    RunStep([&](Published& published) {
      for (Brick& brick : bricks) {
        published.created.push_back(brick.id);
        published.store.Put(std::move(brick));
      }
    });
    return absl::OkStatus();
  }

  void SetScene(const v1::SceneState& state, uint64_t revision) override {
    samples_.SetRevision(revision);
    auto scene = std::make_shared<const SceneVersion>(++scenes_, state.SerializeAsString());
    Notify([&] {
      news_.steps.emplace_back([scene, revision](Published& published) {
        published.scene = scene;
        published.revision = revision;
        published.settled = false;
      });
    });
  }

  absl::Status Feed(World& world) override {
    std::unique_lock lock(mutex_);
    const Links links = links_;
    const std::vector<uint64_t> departed = std::exchange(departed_, {});
    lock.unlock();

    for (const uint64_t client : departed) world.SetInterest(client, {});
    fed_.clear();
    const StreamClock::time_point now = StreamClock::now();
    for (const std::shared_ptr<Link>& link : links) {
      const absl::StatusOr<uint64_t> serial = link->inbox.Feed(world, now);
      if (!serial.ok()) return serial.status();
      fed_.emplace_back(link, *serial);
    }
    if (const std::vector<SubmittedSample> samples = samples_.Take(); !samples.empty()) {
      world.Submit(samples);
    }
    return absl::OkStatus();
  }

  void Publish(TickResult result) override {
    const uint64_t tick_time_us = UnixMicroseconds();
    std::unique_lock lock(mutex_);
    news_taken_.wait(lock, [&] { return news_.cells < kMaxQueuedCells; });
    news_.cells += result.changes.size();
    if (!result.changes.empty()) news_.changes.push_back(std::move(result.changes));
    news_.tick_time_us = tick_time_us;
    news_.steps.emplace_back([fed = std::exchange(fed_, {}), lit_revision = result.lit_revision,
                              settled = result.settled](Published& published) {
      for (const auto& [link, serial] : fed) link->lit_serial = serial;
      published.lit_revision = lit_revision;
      published.settled = settled;
    });
    news_.any = true;
    news_came_.notify_one();
  }

  std::unique_ptr<Subscriber> Subscribe(SubscriberOptions options) override {
    const std::lock_guard lock(mutex_);
    links_.push_back(std::make_shared<Link>(++clients_, lattice_, std::move(options), samples_));
    return std::make_unique<LinkedSubscriber>(*this, links_.back());
  }

  absl::Status SubmitSamples(const v1::SampleBatch& batch, v1::SubmitCounts* counts) override {
    absl::Status status = samples_.Add(0, batch, *counts);
    on_work_();
    return status;
  }

  void Save(CacheWriter& file) override {
    std::vector<BrickVersionPtr> versions;
    RunStep([&](Published& published) { versions = published.store.Snapshot(); });
    std::vector<const Brick*> bricks;
    bricks.reserve(versions.size());
    for (const BrickVersionPtr& version : versions) bricks.push_back(&version->brick());
    file.AddBricks(bricks);
  }

  [[nodiscard]] PublisherStats stats() const override {
    std::unique_lock lock(mutex_);
    PublisherStats stats = stats_;
    stats.subscribers = links_.size();
    if (oldest_unacknowledged_) {
      stats.max_lag_ms = 1000 * SecondsBetween(*oldest_unacknowledged_, StreamClock::now());
    }
    lock.unlock();
    samples_.Report(stats);
    return stats;
  }

 private:
  class LinkedSubscriber final : public Subscriber {
   public:
    LinkedSubscriber(ThreadedPublisher& publisher, std::shared_ptr<Link> link)
        : publisher_(publisher), link_(std::move(link)) {}

    LinkedSubscriber(const LinkedSubscriber&) = delete;
    LinkedSubscriber& operator=(const LinkedSubscriber&) = delete;

    ~LinkedSubscriber() override {
      {
        const std::lock_guard lock(link_->callback_mutex);
        link_->on_message = nullptr;
      }
      publisher_.Notify([&] {
        std::erase(publisher_.links_, link_);
        publisher_.departed_.push_back(link_->id);
      });
      publisher_.on_work_();
    }

    absl::Status Receive(const v1::ClientMessage& message) override {
      std::unique_lock lock(link_->outbox_mutex);
      const uint64_t sent = link_->messages_taken;
      lock.unlock();
      absl::Status status = link_->inbox.Receive(message, sent, StreamClock::now());
      publisher_.Notify([] {});
      if (message.has_interest() || message.has_rays() || message.has_samples())
        publisher_.on_work_();
      return status;
    }

    bool Next(v1::ServerMessage* message) override {
      const std::lock_guard lock(link_->outbox_mutex);
      if (link_->outbox.empty()) return false;
      *message = std::move(link_->outbox.front());
      link_->outbox.pop_front();
      ++link_->messages_taken;
      return true;
    }

   private:
    ThreadedPublisher& publisher_;
    std::shared_ptr<Link> link_;
  };

  // Makes a change under the lock, and has a round follow it.
  template <typename Change>
  void Notify(Change change) {
    const std::lock_guard lock(mutex_);
    change();
    news_.any = true;
    news_came_.notify_one();
  }

  // Runs a step after all that was published so far, and waits for it.
  void RunStep(const std::function<void(Published&)>& step) {
    auto done = std::make_shared<std::promise<void>>();
    Notify([&] {
      news_.steps.emplace_back([&step, done](Published& published) {
        step(published);
        done->set_value();
      });
    });
    done->get_future().wait();
  }

  void Run() {
    bool waiting = false;
    std::unique_lock lock(mutex_);
    while (!stopping_) {
      if (waiting) {
        news_came_.wait_for(lock, kPollInterval, [&] { return news_.any; });
      } else {
        news_came_.wait(lock, [&] { return news_.any; });
      }
      const StreamClock::time_point start = StreamClock::now();
      {
        const News news = std::exchange(news_, {});
        const Links links = links_;
        news_taken_.notify_all();
        lock.unlock();
        waiting = Round(news, links);
      }
      std::this_thread::sleep_until(start + kShortestRound);
      lock.lock();
    }
  }

  // Returns whether any sender is waiting for its time.
  bool Round(const News& news, const Links& links) {
    published_.tick_time_us = std::max(published_.tick_time_us, news.tick_time_us);
    published_.subscribers = links.size();
    published_.created.clear();
    if (!news.changes.empty()) {
      published_.created = published_.store.Apply(news.changes, news.tick_time_us);
    }
    for (const auto& step : news.steps) step(published_);
    ServeInTurn(links);
    Tally(links);
    return std::any_of(links.begin(), links.end(),
                       [](const auto& link) { return link->sender.waiting(); });
  }

  // The next round begins with the first client that this one had no time for.
  void ServeInTurn(const Links& links) {
    const StreamClock::time_point deadline = StreamClock::now() + kLongestRound;
    std::atomic<size_t> next = 0;
    std::atomic<size_t> served = 0;
    tbb::parallel_for(size_t{0}, links.size(), [&](size_t /*index*/) {
      const size_t turn = next++;
      const bool in_time = turn == 0 || StreamClock::now() < deadline;
      Link& link = *links[(first_in_turn_ + turn) % links.size()];
      link.sender.Update(published_, link.inbox.TakeWishes(), link.lit_serial, StreamClock::now(),
                         in_time);
      if (!in_time) return;
      Send(link);
      ++served;
    });
    first_in_turn_ += served % std::max<size_t>(links.size(), 1);
  }

  void Send(Link& link) const {
    // One message a round, so that a client that joins keeps no other waiting.
    std::optional<v1::ServerMessage> message = link.sender.Compose(published_, StreamClock::now());
    if (!message) return;
    {
      const std::lock_guard lock(link.outbox_mutex);
      link.outbox.push_back(*std::move(message));
    }
    const std::lock_guard lock(link.callback_mutex);
    if (link.on_message) link.on_message();
  }

  void Tally(const Links& links) {
    const std::lock_guard lock(mutex_);
    stats_.bricks = published_.store.brick_count();
    stats_.cells = published_.store.cell_count();
    oldest_unacknowledged_.reset();
    for (const std::shared_ptr<Link>& link : links) {
      const SenderTotals totals = link->sender.TakeTotals();
      stats_.messages_sent += totals.messages;
      stats_.bytes_sent += totals.bytes;
      stats_.bricks_sent += totals.bricks;
      stats_.cells_sent += totals.cells;
      stats_.bricks_encoded += totals.bricks_encoded;
      if (const auto sent = link->sender.pacer().oldest_unacknowledged()) {
        oldest_unacknowledged_ = std::min(*sent, oldest_unacknowledged_.value_or(*sent));
      }
    }
  }

  const Lattice lattice_;
  const std::function<void()> on_work_;
  SampleQueue samples_;

  // The tick thread's own.
  FedSerials fed_;
  uint64_t scenes_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable news_came_;
  std::condition_variable news_taken_;
  News news_;
  Links links_;
  std::vector<uint64_t> departed_;
  uint64_t clients_ = 0;
  PublisherStats stats_;
  std::optional<StreamClock::time_point> oldest_unacknowledged_;
  bool stopping_ = false;

  // The publisher's thread's own.
  Published published_;
  size_t first_in_turn_ = 0;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Publisher> Publisher::Create(const Lattice& lattice,
                                             std::function<void()> on_work) {
  return std::make_unique<ThreadedPublisher>(lattice, std::move(on_work));
}

}  // namespace remora
