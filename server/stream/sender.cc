#include "server/stream/sender.h"

#include <algorithm>

#include "proto/codec/wire.h"

namespace remora {
namespace {

using std::chrono::milliseconds;

// Unless the last was full, a client gets about a message a frame. Shorter, messages are small and
// cost more bytes and time for each cell; longer, light arrives later.
constexpr milliseconds kMessageInterval{30};
// While a sender waits for its time, it is asked this often. Shorter spends rounds on nothing;
// longer makes messages late.
constexpr milliseconds kPollInterval{5};

// A client keeps bricks that the store lacks for this long, while a restarted world is cold.
// Shorter, it goes dark before new light comes; longer, it keeps light that may be wrong.
constexpr milliseconds kUnknownBrickGrace{2000};

// A view's finest bricks are blended out before their reach ends, so the search for them can lag
// this long behind it, or this many times the move after which a client sends its view. More lets
// the edge of the reach show; less has walking clients searched for in every round.
constexpr milliseconds kSearchLag{400};
constexpr float kSearchSlack = 4;
// The pause after a search, for each of its spots. With less, a client that keeps changing many
// spots takes a whole core; with more, new spots wait.
constexpr std::chrono::microseconds kSearchRestPerSpot{8};

// Old versions are kept as bases for differences: about 0.7 MB for each client, or the second
// figure among few clients. More cost memory; with fewer, more bricks are sent whole.
constexpr size_t kOldCellsPerClient = 24000;
constexpr size_t kOldCellsPerWorld = 1 << 20;
// A client that can't be sent anything is held to that share this often. Shorter spends time on
// stalled clients; longer lets them exceed it.
constexpr milliseconds kDropBasesInterval{250};

// What a message is expected to spend on a brick beyond its encoding, and on naming one of the
// client's file. If they are too small, messages exceed their allowance; too large, they are short.
constexpr size_t kBrickHeaderBytes = 2;
constexpr size_t kFromFileBytes = 4;
// The compression ratio is learnt from batches of more than this many raw bytes, as in smaller ones
// the frame's header outweighs it. With a larger figure, a slow client's ratio is never learnt.
constexpr size_t kLargeBatchBytes = 1000;
// The best ratio to count on. Lower, the batch after a very regular one far exceeds its allowance;
// higher, regular bricks go in more messages than they need.
constexpr double kBestCompression = 0.25;

size_t OldVersionCells(const Published& published) {
  return std::max(kOldCellsPerClient,
                  kOldCellsPerWorld / std::max<size_t>(published.subscribers, 1));
}

}  // namespace

void Sender::Update(const Published& published, const ClientState& client, InterestProgress lit,
                    StreamTime now, bool may_search) {
  if (!client.greeted) return;
  if (!std::exchange(greeted_, true)) {
    greeted_at_ = now;
    greeted_tick_time_us_ = seen_tick_time_us_ = published.progress.tick_time_us;
    demand_ = Demand(published.lattice, {}, {});
    inventory_.AddHeld(published.store, client.held);
  }
  flow_.SetRate(bytes_per_second_ = client.bytes_per_second);
  flow_.Acknowledge(client.acknowledged, client.acknowledged_at);
  inventory_.Offer(published.store, client.offered);
  inventory_.Consider(published.created, demand_);

  follow_scene_ = client.follow_scene && published.progress.scenes != nullptr;
  if (follow_scene_) {
    follower_.Update(*published.progress.scenes, published.progress.revision, !flow_.blocked(),
                     now);
  }

  const auto changes = [](auto& field, auto value) { return std::exchange(field, value) != value; };
  lit.settled &= lit.serial == client.serial;
  if (!lit.settled || lit.serial != lit_.serial) progress_.Unsettle();
  bricks_due_ |= changes(table_cells_, client.table_cells);
  bricks_due_ |= changes(seen_generation_, published.store.generation());
  news_due_ |= changes(lit_, lit);
  news_due_ |= changes(revision_, published.progress.revision);
  news_due_ |= changes(submitted_, client.submitted.SerializeAsString());
  news_due_ |= changes(search_due_, client.spots != searched_spots_ ||
                                        client.ray_spots != searched_ray_spots_ ||
                                        client.views != searched_views_);
  if (!search_due_) return;
  progress_.Unsettle();
  if (may_search) SearchIfDue(published, client, now);
}

void Sender::SearchIfDue(const Published& published, const ClientState& client, StreamTime now) {
  const bool new_spots = client.spots != searched_spots_ || client.ray_spots != searched_ray_spots_;
  const auto size = [](const SpotList& list) { return list ? list->size() : 0; };
  const auto rest =
      kMessageInterval + kSearchRestPerSpot * (size(searched_spots_) + size(searched_ray_spots_));
  const bool urgent =
      new_spots || lit_.settled || now >= searched_at_ + kSearchLag ||
      Demand::Differ(client.views, searched_views_, published.lattice.cell_size_m * kSearchSlack);
  if (!urgent || now < searched_at_ + rest) return;

  if (new_spots) {
    std::vector<SpotRequest> spots;
    for (const SpotList& list : {client.spots, client.ray_spots}) {
      if (list) spots.insert(spots.end(), list->begin(), list->end());
    }
    demand_ = Demand(published.lattice, client.views, spots);
  } else {
    demand_.SetViews(client.views);
  }
  inventory_.Search(published.store, demand_);
  searched_views_ = client.views;
  searched_spots_ = client.spots;
  searched_ray_spots_ = client.ray_spots;
  searched_at_ = now;
  search_due_ = false;
  bricks_due_ = true;
}

bool Sender::unfinished() const {
  // A follower's welcome comes with its first state.
  if (!greeted_ || (follow_scene_ && !welcomed_)) return follower_.has_frame();
  return bricks_due_ || news_due_ || follower_.has_frame();
}

std::optional<v1::ServerMessage> Sender::Compose(const Published& published, StreamTime now) {
  if (!bricks_due_) seen_tick_time_us_ = published.progress.tick_time_us;
  if (!unfinished() || now < next_message_at_) return std::nullopt;
  const size_t allowance = flow_.Allowance(now);
  if (allowance == 0) {
    if (now >= next_drop_at_) {
      inventory_.DropBases(published.store, OldVersionCells(published));
      next_drop_at_ = now + kDropBasesInterval;
    }
    return std::nullopt;
  }
  next_drop_at_ = now + kDropBasesInterval;

  v1::ServerMessage message;
  if (!std::exchange(welcomed_, true)) {
    message.mutable_welcome()->set_epoch(published.epoch);
    message.mutable_welcome()->set_brick_format(kBrickFormat);
    WriteLattice(published.lattice, message.mutable_welcome()->mutable_lattice());
  }
  if (follower_.has_frame()) message.set_scene(follower_.TakeFrame(bytes_per_second_, now));

  const auto now_ms = static_cast<uint32_t>((now - greeted_at_) / milliseconds(1));
  const bool settled_for_interest = lit_.settled && lit_.serial != 0;
  InventoryDiff diff;
  if (bricks_due_) {
    diff = inventory_.Compare(published.store, demand_,
                              {now_ms, table_cells_, OldVersionCells(published),
                               !settled_for_interest && now < greeted_at_ + kUnknownBrickGrace});
  }
  progress_.Note(lit_, !search_due_, now_ms);
  WriteBrickIds(std::move(diff.withdrawn), message.mutable_withdrawn());
  // Once the whole world has settled, no better light is coming that would be worth waiting for.
  const bool flush =
      lit_.settled && published.progress.settled && published.progress.lit_revision == revision_;
  const bool full = AddBricks(diff.stale, allowance, flush, message);
  AddProgress(published, diff, message);
  if (submitted_ != sent_submitted_) {
    sent_submitted_ = submitted_;
    // These bytes were serialised from such a message, so they parse.
    static_cast<void>(message.mutable_submitted()->ParseFromString(submitted_));
  }

  bricks_due_ = !diff.stale.empty() || diff.kept_unknown;
  news_due_ = false;
  seen_tick_time_us_ = published.progress.tick_time_us;
  const size_t bytes = message.ByteSizeLong();
  // A message with no bricks is little reason to keep the first ones waiting.
  if (!full)
    next_message_at_ = now + (message.bricks().empty() ? kMessageInterval / 2 : kMessageInterval);
  if (bytes == 0) return std::nullopt;
  flow_.Sent(bytes + kFramingBytes, now);
  ++totals_.messages;
  totals_.bytes += bytes + kFramingBytes;
  return message;
}

StreamTime Sender::wake_time(StreamTime now) const {
  if (flow_.blocked()) return kNever;
  return std::min(unfinished() || search_due_ ? now + kPollInterval : kNever,
                  follower_.wake_time());
}

bool Sender::AddBricks(std::vector<StaleBrick>& stale, size_t allowance, bool flush,
                       v1::ServerMessage& message) {
  // The bricks that are due form a heap at the front.
  auto due = std::partition(stale.begin(), stale.end(), [&](const StaleBrick& brick) {
    return flush || brick.priority >= 1 || progress_.Hurries(brick);
  });
  const auto not_due = due;
  const auto by_priority = [](const StaleBrick& a, const StaleBrick& b) {
    return a.priority < b.priority;
  };
  std::make_heap(stale.begin(), due, by_priority);

  std::vector<std::shared_ptr<const EncodedBrick>> encodings;
  std::vector<BrickId> from_file;
  uint64_t checksum = 0;
  uint64_t tick_time_us = 0;
  size_t raw_bytes = 0;
  size_t cells = 0;
  const auto raw_allowance = static_cast<size_t>(static_cast<double>(allowance) / compression_);
  while (due != stale.begin() && raw_bytes < raw_allowance &&
         cells + kBrickSlots <= kMaxMessageCells) {
    std::pop_heap(stale.begin(), due--, by_priority);
    const BrickVersion& version = **due->present;
    if (inventory_.TakeOffer(version)) {
      from_file.push_back(version.brick().id);
      raw_bytes += kFromFileBytes;
    } else {
      encodings.push_back(version.EncodeFrom(due->held, totals_.bricks_encoded));
      raw_bytes += encodings.back()->bytes.size() + kBrickHeaderBytes;
      totals_.cells += encodings.back()->changed_cells;
      const bool is_fresh = version.tick_time_us() >
                            (due->held != nullptr ? greeted_tick_time_us_ : seen_tick_time_us_);
      if (is_fresh) {
        tick_time_us = std::max(tick_time_us, version.tick_time_us());
      }
    }
    cells += version.cells();
    checksum += version.hash();
    inventory_.Sent(*due->present);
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
  if (raw_bytes > kLargeBatchBytes) {
    compression_ =
        std::max(static_cast<double>(message.bricks().size()) / static_cast<double>(raw_bytes),
                 kBestCompression);
  }
  return full;
}

void Sender::AddProgress(const Published& published, const InventoryDiff& left,
                         v1::ServerMessage& message) {
  // A state can be newer than the round that sends it.
  const SceneVersion* scene = follower_.sent();
  const uint64_t latest = published.progress.revision;
  const v1::Progress progress =
      progress_.Report(left, scene != nullptr ? std::min(scene->revision, latest) : latest, latest);
  if (progress.SerializeAsString() != sent_progress_.SerializeAsString()) {
    *message.mutable_progress() = sent_progress_ = progress;
  }
}

}  // namespace remora
