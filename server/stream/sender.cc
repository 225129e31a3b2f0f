#include "server/stream/sender.h"

#include <algorithm>

#include "proto/codec/compression.h"
#include "proto/codec/wire.h"

namespace remora {
namespace {

using std::chrono::milliseconds;

// Unless the last was full, a client gets about a message a frame.
constexpr milliseconds kMessageInterval{30};
constexpr milliseconds kShedInterval{250};

// Bricks from an earlier stream are better than nothing for this long, while the world is cold.
constexpr milliseconds kClaimGrace{2000};

// A view's finest bricks are blended out before their reach ends, so the search for them can lag a
// brick or this long behind it.
constexpr milliseconds kSearchLag{400};
constexpr float kSearchSlack = 4;
// However often a client changes its spots, following them takes a bounded share of a core.
constexpr std::chrono::microseconds kSearchRestPerSpot{8};

// Old versions take at most about 0.7 MB for each client, or this many cells among few clients.
constexpr size_t kOldCellsPerClient = 24000;
constexpr size_t kOldCellsPerWorld = 1 << 20;

constexpr size_t kMaxSceneEncodings = 8;

size_t OldVersionCells(const Published& published) {
  return std::max(kOldCellsPerClient,
                  kOldCellsPerWorld / std::max<size_t>(published.subscribers, 1));
}

}  // namespace

std::string SceneVersion::EncodeFrom(const SceneVersion* base) const {
  const uint64_t number = base != nullptr ? base->number_ : 0;
  const std::lock_guard lock(mutex_);
  if (const auto known = encodings_.find(number); known != encodings_.end()) return known->second;
  if (encodings_.size() == kMaxSceneEncodings) encodings_.clear();
  return encodings_[number] = Compress(bytes_, base != nullptr ? base->bytes_ : std::string_view());
}

void Sender::Update(const Published& published, const ClientWishes& wishes, uint64_t lit_serial,
                    StreamClock::time_point now, bool may_search) {
  if (!wishes.greeted) return;
  if (!std::exchange(greeted_, true)) {
    greeted_at_ = now;
    greeted_tick_time_us_ = seen_tick_time_us_ = published.tick_time_us;
    demand_ = Demand(published.lattice, {}, {});
    follow_scene_ = wishes.follow_scene;
    holdings_.Claim(published.store, wishes.held);
  }
  pacer_.SetRate(wishes.bytes_per_second);
  pacer_.Acknowledge(wishes.acknowledged, wishes.acknowledged_at);
  holdings_.Offer(published.store, wishes.offered);
  holdings_.Consider(published.created, demand_);

  const auto track = [&](auto& field, auto value) {
    unfinished_ |= std::exchange(field, value) != value;
  };
  track(table_cells_, wishes.table_cells);
  track(lit_serial_, lit_serial);
  track(world_settled_, published.settled && lit_serial == wishes.serial);
  track(submitted_, wishes.submitted.SerializeAsString());
  track(seen_generation_, published.store.generation());
  unfinished_ |= published.revision != sent_progress_.revision() ||
                 published.lit_revision != sent_progress_.lit_revision() ||
                 (follow_scene_ && published.scene != sent_scene_);
  search_due_ = wishes.spots != searched_spots_ || wishes.ray_spots != searched_ray_spots_ ||
                wishes.views != searched_views_;
  if (search_due_ && may_search) SearchIfPressing(published, wishes, now);
}

void Sender::SearchIfPressing(const Published& published, const ClientWishes& wishes,
                              StreamClock::time_point now) {
  const bool new_spots = wishes.spots != searched_spots_ || wishes.ray_spots != searched_ray_spots_;
  const auto size = [](const SpotList& list) { return list ? list->size() : 0; };
  const auto rest =
      kMessageInterval + kSearchRestPerSpot * (size(searched_spots_) + size(searched_ray_spots_));
  const bool pressing =
      new_spots || world_settled_ || now >= searched_at_ + kSearchLag ||
      Demand::Differ(wishes.views, searched_views_, published.lattice.cell_size_m * kSearchSlack);
  if (!pressing || now < searched_at_ + rest) return;

  if (new_spots) {
    std::vector<SpotRequest> spots;
    for (const SpotList& list : {wishes.spots, wishes.ray_spots}) {
      if (list) spots.insert(spots.end(), list->begin(), list->end());
    }
    demand_ = Demand(published.lattice, wishes.views, spots);
  } else {
    demand_.SetViews(wishes.views);
  }
  holdings_.Search(published.store, demand_);
  searched_views_ = wishes.views;
  searched_spots_ = wishes.spots;
  searched_ray_spots_ = wishes.ray_spots;
  searched_at_ = now;
  search_due_ = false;
  unfinished_ = true;
}

std::optional<v1::ServerMessage> Sender::Compose(const Published& published,
                                                 StreamClock::time_point now) {
  if (!unfinished_) seen_tick_time_us_ = published.tick_time_us;
  if (!greeted_ || !unfinished_ || now < next_message_at_) return std::nullopt;
  const size_t allowance = pacer_.Allowance(now);
  if (allowance == 0) {
    if (now >= next_shed_at_) {
      holdings_.Shed(published.store, OldVersionCells(published));
      next_shed_at_ = now + kShedInterval;
    }
    return std::nullopt;
  }
  next_shed_at_ = now + kShedInterval;

  v1::ServerMessage message;
  if (!std::exchange(welcomed_, true)) {
    message.mutable_welcome()->set_epoch(published.epoch);
    message.mutable_welcome()->set_brick_format(kBrickFormat);
    WriteLattice(published.lattice, message.mutable_welcome()->mutable_lattice());
  }
  if (follow_scene_ && published.scene != sent_scene_) {
    message.set_scene(published.scene->EncodeFrom(sent_scene_.get()));
    sent_scene_ = published.scene;
  }

  const auto now_ms = static_cast<uint32_t>((now - greeted_at_) / milliseconds(1));
  const bool settled_for_interest = world_settled_ && lit_serial_ != 0;
  Shortfall shortfall =
      holdings_.Compare(published.store, demand_,
                        {now_ms, table_cells_, OldVersionCells(published),
                         !settled_for_interest && now < greeted_at_ + kClaimGrace});
  if (!goal_ && published.lit_revision != sent_progress_.lit_revision()) {
    goal_ = {published.lit_revision, now_ms};
  }
  WriteBrickIds(std::move(shortfall.withdrawn), message.mutable_withdrawn());
  // Once the world has settled, no better light is coming that would be worth waiting for.
  const bool full = AddBricks(shortfall.stale, allowance, world_settled_, now_ms, message);
  AddProgress(published, shortfall, now_ms, message);
  if (submitted_ != sent_submitted_) {
    message.mutable_submitted()->ParseFromString(sent_submitted_ = submitted_);
  }

  unfinished_ = !shortfall.stale.empty() || shortfall.spared ||
                published.lit_revision != sent_progress_.lit_revision();
  seen_tick_time_us_ = published.tick_time_us;
  const size_t bytes = message.ByteSizeLong();
  // A message with no bricks is little reason to keep the first ones waiting.
  if (!full)
    next_message_at_ = now + (message.bricks().empty() ? kMessageInterval / 2 : kMessageInterval);
  if (bytes == 0) return std::nullopt;
  pacer_.Sent(bytes + kFramingBytes, now);
  ++totals_.messages;
  totals_.bytes += bytes + kFramingBytes;
  return message;
}

bool Sender::BlocksGoal(const StaleBrick& brick, uint32_t now_ms) const {
  return goal_ && brick.wanted && brick.age_ms + 1 >= now_ms - goal_->since_ms;
}

bool Sender::AddBricks(std::vector<StaleBrick>& stale, size_t allowance, bool hurry,
                       uint32_t now_ms, v1::ServerMessage& message) {
  // The bricks that are due form a heap at the front.
  auto due = std::partition(stale.begin(), stale.end(), [&](const StaleBrick& brick) {
    return hurry || brick.urgency >= 1 || BlocksGoal(brick, now_ms);
  });
  const auto not_due = due;
  const auto calmer = [](const StaleBrick& a, const StaleBrick& b) {
    return a.urgency < b.urgency;
  };
  std::make_heap(stale.begin(), due, calmer);

  std::vector<std::shared_ptr<const EncodedBrick>> encodings;
  std::vector<BrickId> from_file;
  uint64_t checksum = 0;
  uint64_t tick_time_us = 0;
  size_t raw_bytes = 0;
  size_t cells = 0;
  const auto raw_allowance = static_cast<size_t>(static_cast<double>(allowance) / compression_);
  while (due != stale.begin() && raw_bytes < raw_allowance &&
         cells + kBrickSlots <= kMaxMessageCells) {
    std::pop_heap(stale.begin(), due--, calmer);
    const BrickVersion& version = **due->present;
    if (holdings_.TakeOffer(version)) {
      from_file.push_back(version.brick().id);
      raw_bytes += 4;
    } else {
      encodings.push_back(version.EncodeFrom(due->held, totals_.bricks_encoded));
      raw_bytes += encodings.back()->bytes.size() + 2;
      totals_.cells += encodings.back()->changed_cells;
      const bool is_news = version.tick_time_us() >
                           (due->held != nullptr ? greeted_tick_time_us_ : seen_tick_time_us_);
      if (is_news) {
        tick_time_us = std::max(tick_time_us, version.tick_time_us());
      }
    }
    cells += version.cells();
    checksum += version.hash();
    holdings_.Sent(*due->present);
  }
  const bool full = due != stale.begin();
  stale.erase(due, not_due);

  WriteBrickIds(std::move(from_file), message.mutable_from_file());
  message.set_checksum(checksum);
  if (encodings.empty()) return full;
  std::vector<const EncodedBrick*> batch;
  batch.reserve(encodings.size());
  for (const auto& encoding : encodings) batch.push_back(encoding.get());
  std::sort(batch.begin(), batch.end(), [](const auto* a, const auto* b) { return a->id < b->id; });
  message.set_bricks(EncodeBatch(batch));
  message.set_tick_time_us(tick_time_us);
  totals_.bricks += batch.size();
  if (raw_bytes > 1000) {
    compression_ = std::max(
        static_cast<double>(message.bricks().size()) / static_cast<double>(raw_bytes), 0.25);
  }
  return full;
}

void Sender::AddProgress(const Published& published, const Shortfall& left, uint32_t now_ms,
                         v1::ServerMessage& message) {
  v1::Progress progress = sent_progress_;
  progress.set_interest_serial(lit_serial_);
  progress.set_revision(published.revision);
  if (goal_ && std::none_of(left.stale.begin(), left.stale.end(),
                            [&](const StaleBrick& brick) { return BlocksGoal(brick, now_ms); })) {
    progress.set_lit_revision(left.stale.empty() ? published.lit_revision : goal_->revision);
    goal_.reset();
  }
  progress.set_settled(world_settled_ && !search_due_ && left.stale.empty() && !left.spared);
  if (progress.SerializeAsString() != sent_progress_.SerializeAsString()) {
    *message.mutable_progress() = sent_progress_ = progress;
  }
}

}  // namespace remora
