#include "client/mirror/feed.h"

#include <algorithm>

namespace remora {
namespace {

// One in this many of an update's cells may be an evicted cell that tries again. Larger brings
// those back slowly, and smaller lets them crowd out fresh light.
constexpr size_t kCellsPerRetry = 8;

}  // namespace

absl::StatusOr<std::unique_ptr<MirrorFeed>> MirrorFeed::Attach(Client& client,
                                                               uint32_t frames_in_flight) {
  if (!client.impl()->AttachMirror()) {
    return absl::FailedPreconditionError("the client has a mirror already");
  }
  std::unique_ptr<MirrorFeed> feed(new MirrorFeed(client.impl(), frames_in_flight));
  feed->client_->session().RedeliverAll();
  return feed;
}

void MirrorFeed::StartFrame(size_t most_changes) {
  const ViewList views = client_->views();
  eyes_.clear();
  for (const ViewRequest& view : views) eyes_.push_back({view.position_m, view.bounded_scale()});
  if (Demand::Differ(views, last_retry_views_, lattice_.cell_size_m)) {
    last_retry_views_ = views;
    evicted_.Reconsider();
  }
  const std::span<const Key> keys = evicted_.TakeDue(most_changes / kCellsPerRetry + 1);
  if (!keys.empty()) client_->session().Redeliver(keys);
}

MirrorFeed::Batch MirrorFeed::Take(size_t most) {
  if (changes_.size() < most) changes_.resize(most);
  const TakenChanges taken = client_->session().TakeChanges(std::span(changes_).first(most));
  const std::span<const KeyedCell> changes = std::span(changes_).first(taken.count);
  lattice_ = taken.lattice;
  more_ = taken.more;
  if (taken.clear || std::ranges::any_of(changes, Withdraws)) evicted_.Reconsider();
  return {taken.clear, changes};
}

void MirrorFeed::AddEvicted(std::span<const Key> keys) {
  evicted_.Add(keys);
  evictions_ += keys.size();
}

}  // namespace remora
