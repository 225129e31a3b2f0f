#include "remora/host_mirror.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/mirror/feed.h"
#include "client/mirror/host_probes.h"
#include "client/mirror/host_table.h"

namespace remora {
namespace {

// About 2,000 new cells. More make the frames of a join or a large edit longer on the render
// thread, and fewer make their light arrive late.
constexpr uint32_t kDefaultBytesPerUpdate = 100'000;
// The header, and a few cells.
constexpr uint32_t kMinBytesPerUpdate = 1024;
// Changes are taken so many at a time at most. More take memory, and fewer take the lock oftener.
constexpr size_t kMostChangesPerBatch = 8192;

}  // namespace

class HostMirror::Impl {
 public:
  Impl(std::unique_ptr<MirrorFeed> feed, size_t budget_bytes)
      : feed_(std::move(feed)),
        budget_bytes_(budget_bytes),
        table_(feed_->client().table_slots()),
        probes_(feed_->client().probe_slots()) {
    HandOver();
  }

  void Update(const RemoraHostFrame& frame) {
    const ProbeSetPtr probes = feed_->client().session().probes();
    feed_->StartFrame(budget_bytes_ / HostTable::kMostBytesPerChange);
    if (!cells_are_owed_) probes_.Advance(probes, probe_share_bytes());
    const bool has_all_cells = ApplyChanges(ToGlm(frame.origin_m));
    cells_are_owed_ = !has_all_cells && probes_.buffer().changed_bytes() > probe_share_bytes();
    latest_.up_to_date = has_all_cells && probes_.Shows(probes);
    HandOver();
  }

  [[nodiscard]] const RemoraHostUpdate& latest() const { return latest_; }

 private:
  // Few changes cost the most that one can, so it takes ever smaller batches until the budget is
  // spent. Returns whether none is left waiting.
  bool ApplyChanges(dvec3 origin_m) {
    // A refused cell costs time but no bytes.
    size_t allowed = budget_bytes_ / HostBuffer::kRowBytes;
    const auto affordable = [&] {
      return std::min({CellRoom() / HostTable::kMostBytesPerChange, allowed, kMostChangesPerBatch});
    };
    for (;;) {
      const bool takes = held_back_.empty();
      if (takes) TakeBatch(affordable());
      table_.SetHeader(MakeTableHeader(feed_->client().table_slots(), feed_->lattice(), origin_m,
                                       feed_->eyes()));
      table_.Wipe(CellRoom());
      if (table_.wiping()) return false;
      const size_t count = std::min(affordable(), held_back_.size());
      feed_->AddEvicted(table_.Apply(held_back_.first(count)));
      held_back_ = held_back_.subspan(count);
      allowed -= count;
      if (takes && held_back_.empty() && feed_->up_to_date()) return true;
      if (count == 0) return false;
    }
  }

  void TakeBatch(size_t most) {
    const MirrorFeed::Batch batch = feed_->Take(most);
    if (batch.clear) table_.Clear();
    held_back_ = batch.changes;
  }

  void HandOver() {
    size_t spare_bytes = RoomAfter(0);
    latest_.probes = probes_.buffer().HandOver(spare_bytes);
    latest_.table = table_.buffer().HandOver(spare_bytes);
    latest_.cells = table_.live_cells();
    latest_.evictions = feed_->evictions();
  }

  // What is left of the budget if so many more bytes change.
  size_t RoomAfter(size_t bytes) {
    bytes += table_.buffer().changed_bytes() + probes_.buffer().changed_bytes();
    return budget_bytes_ - std::min(bytes, budget_bytes_);
  }
  size_t CellRoom() { return RoomAfter(HostTable::kMostFixedBytes); }
  [[nodiscard]] size_t probe_share_bytes() const { return budget_bytes_ / 2; }

  const std::unique_ptr<MirrorFeed> feed_;
  const size_t budget_bytes_;
  HostTable table_;
  HostProbes probes_;
  std::span<const KeyedCell> held_back_;  // Of the feed's last batch, and not yet applied.
  bool cells_are_owed_ = false;           // Probes took more than their share, so they miss a turn.
  RemoraHostUpdate latest_;
};

Result<HostMirror> HostMirror::Create(Client& client, const RemoraHostMirrorOptions& options) {
  const uint32_t budget_bytes =
      options.bytes_per_update != 0 ? options.bytes_per_update : kDefaultBytesPerUpdate;
  if (budget_bytes < kMinBytesPerUpdate) {
    return Status(kRemoraInvalidArgument,
                  absl::StrCat("bytes_per_update is less than ", kMinBytesPerUpdate));
  }
  absl::StatusOr<std::unique_ptr<MirrorFeed>> feed = MirrorFeed::Attach(client, 0);
  if (!feed.ok()) return ToPublic(feed.status());
  return HostMirror(std::make_unique<Impl>(*std::move(feed), budget_bytes));
}

HostMirror::HostMirror(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
HostMirror::HostMirror(HostMirror&&) noexcept = default;
HostMirror& HostMirror::operator=(HostMirror&&) noexcept = default;
HostMirror::~HostMirror() = default;

const RemoraHostUpdate& HostMirror::Update(const RemoraHostFrame& frame) {
  impl_->Update(frame);
  return impl_->latest();
}

const RemoraHostUpdate& HostMirror::latest() const { return impl_->latest(); }

}  // namespace remora
