#include "server/stream/sender.h"

#include <algorithm>

#include "proto/codec/wire.h"

namespace remora {
namespace {

using std::chrono::milliseconds;

// Unless the last was full, a client gets about a message a frame. Shorter, messages are small and
// cost more bytes and time for each cell; longer, light arrives later.
constexpr milliseconds kMessageInterval{30};
// Haste fades over the first time, or the second among many clients, whose light comes more slowly.
// Longer sends noise many times over; shorter trails the world before its light is good.
constexpr milliseconds kHasteTime{500};
constexpr milliseconds kCrowdHasteTime{1000};
// In haste, and among few clients, messages may follow each other this soon. Shorter looks for
// changes between ticks; longer holds a tick's light back.
constexpr milliseconds kHastyMessageInterval{8};
// A cut moves a view by this many of the finest cells, and a pause between edits is this long. With
// less of either, a sprint or a series of edits is always hasty; with more, haste is missed.
constexpr float kCutCells = 64;
constexpr milliseconds kEditPause{1000};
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
// A round waits for its slowest client. So among others, a client pauses after a search for its
// views by the distances that it measured, and after a message by the bricks that it has on record
// beyond those of a default table. Each is about ten times what the work takes. Shorter, a greedy
// client delays everyone's messages; longer, it waits for nothing.
constexpr std::chrono::nanoseconds kSearchRestPerDistance{200};
constexpr std::chrono::nanoseconds kMessageRestPerBrick{500};
constexpr size_t kBricksWithoutRest = 32768;

// Old versions are kept as bases for differences: about 0.7 MB for each client, or the second
// figure among few clients. More cost memory; with fewer, more bricks are sent whole.
constexpr size_t kOldCellsPerClient = 24000;
constexpr size_t kOldCellsPerWorld = 1 << 20;
// A client is held to that share this often. Shorter spends time on counting; longer lets clients
// exceed it.
constexpr milliseconds kDropBasesInterval{250};

// Up to this many clients, there are cores to spare for encoding one client's bricks in parallel.
// With a larger figure they wait for each other; with a smaller one, a few joiners leave them idle.
constexpr size_t kFewClients = 8;
// A message has a brick for every so many bytes of its allowance at most. Smaller sorts bricks that
// won't fit; larger cuts messages of small changes short.
constexpr size_t kLeastBrickBytes = 16;
// While bricks wait, reflection probes get one in this many of a message's bytes. With more of them
// diffuse light comes later, and with fewer, reflections.
constexpr size_t kBytesPerProbeByte = 3;

bool IsCut(std::span<const ViewRequest> from, std::span<const ViewRequest> to,
           const Lattice& lattice) {
  return std::ranges::any_of(to, [&](const ViewRequest& view) {
    return std::ranges::none_of(from, [&](const ViewRequest& old) {
      return distance(view.position_m, old.position_m) < kCutCells * lattice.cell_size_m;
    });
  });
}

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
    search_rest_ = kMessageInterval;
    greeted_tick_time_us_ = seen_tick_time_us_ = published.progress.tick_time_us;
    wants_probes_ = client.wants_probes;
    demand_ = Demand(published.lattice, {}, {});
    inventory_ = Inventory(client.format);
    inventory_.AddHeld(published.store, client.held);
  }
  flow_.SetRate(bytes_per_second_ = client.bytes_per_second);
  flow_.SetCrowd(published.subscribers);
  flow_.Acknowledge(client.acknowledged, client.acknowledged_at);
  inventory_.Offer(published.store, client.offered);
  inventory_.Consider(published.store, published.created, demand_);
  probes_.Update(published.probes, client, lit.probes);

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
  if (changes(revision_, published.progress.revision)) {
    news_due_ = true;
    if (now >= std::exchange(edited_at_, now) + kEditPause) {
      BeginHaste(published, now);
      next_message_at_ = now;
    }
  }
  news_due_ |= changes(submitted_, client.submitted.SerializeAsString());
  news_due_ |= changes(search_due_, !HasSearched(client));
  if (!search_due_) return;
  progress_.Unsettle();
  if (may_search && !flow_.blocked()) SearchIfDue(published, client, now);
}

void Sender::SearchIfDue(const Published& published, const ClientState& client, StreamTime now) {
  const bool new_spots = client.spots != searched_spots_ || client.ray_spots != searched_ray_spots_;
  if (new_spots && now >= next_spot_search_at_) {
    std::vector<SpotRequest> spots;
    for (const SpotList& list : {client.spots, client.ray_spots}) {
      if (list) spots.insert(spots.end(), list->begin(), list->end());
    }
    inventory_.Reconsider(published.store, demand_.SetSpots(spots), demand_);
    searched_spots_ = client.spots;
    searched_ray_spots_ = client.ray_spots;
    search_rest_ = kMessageInterval + kSearchRestPerSpot * spots.size();
    next_spot_search_at_ = now + search_rest_;
    bricks_due_ = true;
  }

  const bool urgent =
      lit_.settled || now >= searched_at_ + kSearchLag ||
      Demand::Differ(client.views, searched_views_, published.lattice.cell_size_m * kSearchSlack);
  if (client.views != searched_views_ && urgent &&
      now >= std::max(searched_at_ + search_rest_, next_view_search_at_)) {
    if (IsCut(searched_views_, client.views, published.lattice)) BeginHaste(published, now);
    demand_.SetViews(client.views);
    const size_t distances = inventory_.Search(published.store, demand_);
    if (published.subscribers > 1) next_view_search_at_ = now + kSearchRestPerDistance * distances;
    searched_views_ = client.views;
    searched_at_ = now;
    bricks_due_ = true;
  }
  search_due_ = !HasSearched(client);
}

bool Sender::HasSearched(const ClientState& client) const {
  return client.spots == searched_spots_ && client.ray_spots == searched_ray_spots_ &&
         client.views == searched_views_;
}

void Sender::BeginHaste(const Published& published, StreamTime now) {
  haste_time_ = published.subscribers <= kFewClients ? kHasteTime : kCrowdHasteTime;
  haste_until_ = now + haste_time_;
}

Pace Sender::PaceAt(StreamTime now) const {
  const double haste = std::chrono::duration<double>(haste_until_ - now) / haste_time_;
  return {static_cast<float>(std::max(haste, 0.0)), now >= edited_at_ + kEditPause};
}

bool Sender::unfinished() const {
  // A follower's welcome comes with its first state.
  if (!greeted_ || (follow_scene_ && !welcomed_)) return follower_.has_frame();
  return bricks_due_ || news_due_ || probes_.unfinished() || follower_.has_frame();
}

std::optional<v1::ServerMessage> Sender::Compose(const Published& published, StreamTime now) {
  if (!bricks_due_) seen_tick_time_us_ = published.progress.tick_time_us;
  if (!unfinished() || now < next_message_at_) return std::nullopt;
  if (now >= next_drop_at_) {
    inventory_.DropBases(published.store, OldVersionCells(published));
    next_drop_at_ = now + kDropBasesInterval;
  }
  const size_t allowance = flow_.Allowance(now);
  if (allowance == 0) return std::nullopt;

  v1::ServerMessage message;
  if (!std::exchange(welcomed_, true)) {
    message.mutable_welcome()->set_epoch(published.epoch);
    message.mutable_welcome()->set_brick_format(static_cast<uint32_t>(inventory_.format()));
    if (wants_probes_) message.mutable_welcome()->set_probe_format(kProbeFormat);
    WriteLattice(published.lattice, message.mutable_welcome()->mutable_lattice());
  }
  if (follower_.has_frame()) message.set_scene(follower_.TakeFrame(bytes_per_second_, now));

  const auto now_ms = static_cast<uint32_t>((now - greeted_at_) / milliseconds(1));
  const bool settled_for_interest = lit_.settled && lit_.serial != 0;
  const Pace pace = PaceAt(now);
  InventoryDiff diff;
  if (bricks_due_) {
    diff = inventory_.Compare(
        published.store, {now_ms, table_cells_,
                          !settled_for_interest && now < greeted_at_ + kUnknownBrickGrace, pace});
  }
  progress_.Note(lit_, !search_due_, now_ms);
  WriteBrickIds(std::move(diff.withdrawn), message.mutable_withdrawn());
  // Once the whole world has settled, no better light is coming that would be worth waiting for.
  const bool flush =
      lit_.settled && published.progress.settled && published.progress.lit_revision == revision_;
  const size_t probe_bytes = probes_.Compose(
      published.probes, diff.stale.empty() ? allowance : allowance / kBytesPerProbeByte, flush, now,
      message);
  const size_t brick_bytes = allowance - std::min(probe_bytes, allowance / kBytesPerProbeByte);
  const bool full =
      AddBricks(published, diff.stale, brick_bytes, flush, message) || probes_.is_full();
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
  milliseconds pause = message.bricks().empty() ? kMessageInterval / 2 : kMessageInterval;
  if (pace.haste > 0 && published.subscribers <= kFewClients) pause = kHastyMessageInterval;
  if (!full) next_message_at_ = now + pause;
  if (published.subscribers > 1 && inventory_.size() > kBricksWithoutRest) {
    next_message_at_ = std::max<StreamTime>(
        next_message_at_, now + kMessageRestPerBrick * (inventory_.size() - kBricksWithoutRest));
  }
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

bool Sender::AddBricks(const Published& published, std::vector<StaleBrick>& stale, size_t allowance,
                       bool flush, v1::ServerMessage& message) {
  // Those that are due go to the front. Only as many as could fit need to be in order.
  const auto not_due = std::partition(stale.begin(), stale.end(), [&](const StaleBrick& brick) {
    return flush || brick.priority >= 1 || progress_.Hurries(brick);
  });
  const auto sooner = [](const StaleBrick& a, const StaleBrick& b) {
    if (a.is_missing_detail != b.is_missing_detail) return b.is_missing_detail;
    return a.priority != b.priority ? a.priority > b.priority : a.id > b.id;
  };
  const auto due = static_cast<size_t>(not_due - stale.begin());
  const std::span<StaleBrick> first(stale.data(), std::min(due, 1 + allowance / kLeastBrickBytes));
  std::nth_element(stale.begin(), stale.begin() + std::ssize(first), not_due, sooner);
  std::ranges::sort(first, sooner);

  const PackedBricks packed = packer_.Pack(
      first, published.store, inventory_,
      {allowance, published.subscribers <= kFewClients, greeted_tick_time_us_, seen_tick_time_us_},
      message);
  stale.erase(stale.begin(), stale.begin() + static_cast<ptrdiff_t>(packed.taken));
  totals_.bricks += packed.bricks;
  totals_.cells += packed.cells;
  totals_.bricks_encoded += packed.bricks_encoded;
  return packed.taken < due;
}

void Sender::AddProgress(const Published& published, const InventoryDiff& left,
                         v1::ServerMessage& message) {
  // A state can be newer than the round that sends it.
  const SceneVersion* scene = follower_.sent();
  const uint64_t latest = published.progress.revision;
  v1::Progress progress =
      progress_.Report(left, scene != nullptr ? std::min(scene->revision, latest) : latest, latest);
  if (probes_.is_behind()) progress.set_settled(false);
  if (progress.SerializeAsString() != sent_progress_.SerializeAsString()) {
    *message.mutable_progress() = sent_progress_ = progress;
  }
}

}  // namespace remora
