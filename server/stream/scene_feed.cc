#include "server/stream/scene_feed.h"

#include <algorithm>
#include <map>
#include <utility>

#include "proto/codec/compression.h"

namespace remora {
namespace {

// The share of one core that goes into making states. A client's work on a state is less than the
// server's, so this bounds that too. More takes time from the light; with less, the nodes of a
// large scene move in coarser steps.
constexpr double kCoreShare = 0.1;
// That share may be saved up for this long. Shorter, an edit waits because of the one before it;
// longer, the start of a motion takes a whole core for longer.
constexpr std::chrono::seconds kCoreBurst{1};

// The share of a client's byte rate that states take while edits go on. More takes bytes from the
// light; with less, many nodes that move at once do so in coarser steps.
constexpr double kByteShare = 1.0 / 12;
// Once edits have paused for this long, the last state goes whatever the one before it cost.
// Shorter, a slow series of edits escapes the share; longer, a client waits for its final scene.
constexpr std::chrono::milliseconds kPause{500};

}  // namespace

SceneFeed::SceneFeed(std::function<StreamTime()> now, std::function<void()> on_order,
                     std::function<void()> on_filled)
    : now_(std::move(now)), on_order_(std::move(on_order)), on_filled_(std::move(on_filled)) {}

void SceneFeed::Set(SceneSource source, uint64_t revision) {
  const std::lock_guard lock(mutex_);
  source_.swap(source);
  revision_ = revision;
}

std::shared_ptr<const SceneOrder> SceneFeed::Order(std::shared_ptr<const SceneVersion> base) {
  auto order = std::make_shared<SceneOrder>();
  order->base = std::move(base);
  {
    const std::lock_guard lock(mutex_);
    orders_.push_back(order);
  }
  on_order_();
  return order;
}

StreamTime SceneFeed::Pack() {
  const StreamTime start = now_();
  std::unique_lock lock(mutex_);
  // A client that joins gets no light before its first state, so that one never waits.
  const auto waiting = std::partition(orders_.begin(), orders_.end(), [&](const auto& order) {
    return order->base != nullptr && start < rested_at_;
  });
  const std::vector<std::shared_ptr<SceneOrder>> orders(waiting, orders_.end());
  orders_.erase(waiting, orders_.end());
  const bool more = !orders_.empty();
  const SceneSource source = source_;
  const uint64_t revision = revision_;
  lock.unlock();
  if (orders.empty()) return more ? rested_at_ : kNever;

  if (newest_ == nullptr || newest_->revision != revision) {
    newest_ = std::make_shared<const SceneVersion>(SceneVersion{revision, source()});
  }
  std::map<const SceneVersion*, std::string> frames;
  for (const std::shared_ptr<SceneOrder>& order : orders) {
    const SceneVersion* base = order->base.get();
    std::string& frame = frames[base];
    if (frame.empty()) frame = Compress(newest_->bytes, base ? base->bytes : std::string_view());
    order->version = newest_;
    order->frame = frame;
    order->filled = true;
  }
  on_filled_();

  // Time that joiners took ahead of the share is not owed, or a crowd of them would stop all edits.
  rested_at_ = SecondsAfter(std::clamp(rested_at_, start - kCoreBurst, start),
                            SecondsBetween(start, now_()) / kCoreShare);
  return more ? rested_at_ : kNever;
}

void SceneFollower::Update(SceneFeed& feed, uint64_t revision, bool client_can_take,
                           StreamTime now) {
  if (std::exchange(revision_, revision) != revision) edited_at_ = now;
  const bool due = sent_ ? now >= wake_time() : !order_;
  if (due && client_can_take) order_ = feed.Order(sent_);
}

std::string SceneFollower::TakeFrame(uint32_t bytes_per_second, StreamTime now) {
  const std::shared_ptr<const SceneOrder> order = std::exchange(order_, nullptr);
  // The first state is the price of joining, and does not delay the first edit.
  const auto bytes = static_cast<double>(sent_ ? order->frame.size() : 0);
  paid_at_ = SecondsAfter(now, bytes / (kByteShare * bytes_per_second));
  sent_ = order->version;
  return order->frame;
}

StreamTime SceneFollower::wake_time() const {
  if (order_ || !sent_ || sent_->revision >= revision_) return kNever;
  return std::min(paid_at_, edited_at_ + kPause);
}

}  // namespace remora
