#include "remora/mirror.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/client_impl.h"
#include "client/mirror/evicted_keys.h"
#include "client/mirror/miss_gatherer.h"
#include "client/mirror/probe_buffer.h"
#include "client/mirror/table.h"

namespace remora {
namespace {

// Each frame in flight has its own upload buffer. More cost memory and delay the counts from the
// GPU, and fewer than the engine has would overwrite a buffer that is in use.
constexpr uint32_t kDefaultFramesInFlight = 3;
constexpr uint32_t kMaxFramesInFlight = 16;
// Only a join or a large edit brings this many cells in a frame. More take memory, and such a frame
// longer on the render thread; fewer make its light arrive late.
constexpr uint32_t kDefaultCellsPerUpdate = 32768;
constexpr uint32_t kMaxCellsPerUpdate = 1 << 20;
// One in this many of an update's cells may be an evicted cell that tries again. Larger brings
// those back slowly, and smaller lets them crowd out fresh light.
constexpr uint32_t kCellsPerRetry = 8;

uint32_t OrDefault(uint32_t value, uint32_t otherwise) { return value != 0 ? value : otherwise; }

bool Withdraws(const KeyedCell& change) { return (RemoraFlags(change.cell) & kRemoraPresent) == 0; }

}  // namespace

class Mirror::Impl {
 public:
  Impl(std::shared_ptr<Client::Impl> client, const MirrorTable::Options& options)
      : client_(std::move(client)),
        options_(options),
        evicted_(options.frames_in_flight),
        changes_(options.max_changes) {}
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() { client_->DetachMirror(); }

  absl::Status Start(const RemoraMirrorOptions& options) {
    REMORA_GET(device_, gpu::Device::Borrow(options));
    REMORA_GET(table_, MirrorTable::Create(device_, options_));
    REMORA_GET(misses_,
               MissGatherer::Create(device_, table_.descriptor(), options_.frames_in_flight));
    REMORA_GET(probes_,
               ProbeBuffer::Create(device_, {client_->probe_slots(), options_.frames_in_flight,
                                             options_.reader_stages}));
    stats_.slots = options_.slots;
    stats_.gpu_bytes = table_.gpu_bytes() + misses_.gpu_bytes() + probes_.gpu_bytes();
    client_->session().RedeliverAll();
    return absl::OkStatus();
  }

  void Update(const RemoraFrame& frame) {
    const ViewList views = client_->views();
    CollectEvictions();
    OfferEvictedAgain(views);
    const TakenChanges taken = TakeChanges();
    RecordTable(frame, views, taken);
    RecordProbes(frame);
    SubmitMisses(ToGlm(frame.origin_m));
  }

  [[nodiscard]] const MirrorTable& table() const { return table_; }
  [[nodiscard]] const ProbeBuffer& probes() const { return probes_; }
  [[nodiscard]] MissGatherer& misses() { return misses_; }
  [[nodiscard]] const RemoraMirrorStats& stats() const { return stats_; }

 private:
  void CollectEvictions() {
    const std::span<const Key> keys = table_.NextFrame();
    evicted_.Add(keys);
    stats_.evictions += keys.size();
    stats_.cells = table_.live_cells();
  }

  void OfferEvictedAgain(const ViewList& views) {
    if (Demand::Differ(views, last_retry_views_, lattice_.cell_size_m)) {
      last_retry_views_ = views;
      evicted_.Reconsider();
    }
    const std::span<const Key> keys = evicted_.TakeDue(options_.max_changes / kCellsPerRetry + 1);
    if (!keys.empty()) client_->session().Redeliver(keys);
  }

  TakenChanges TakeChanges() {
    const TakenChanges taken = client_->session().TakeChanges(changes_);
    lattice_ = taken.lattice;
    if (taken.clear || std::ranges::any_of(std::span(changes_).first(taken.count), Withdraws)) {
      evicted_.Reconsider();
    }
    stats_.uploads += taken.count;
    stats_.up_to_date = !taken.more && !evicted_.any_due();
    return taken;
  }

  void RecordTable(const RemoraFrame& frame, const ViewList& views, const TakenChanges& taken) {
    absl::InlinedVector<MirrorTable::Update::View, REMORA_MAX_VIEWS> eyes;
    for (const ViewRequest& view : views) eyes.push_back({view.position_m, view.bounded_scale()});
    table_.Record(frame.commands, {.lattice = lattice_,
                                   .origin_m = ToGlm(frame.origin_m),
                                   .views = eyes,
                                   .clear = taken.clear,
                                   .changes = std::span(changes_).first(taken.count)});
  }

  void RecordProbes(const RemoraFrame& frame) {
    probes_.Record(frame.commands, table_.frame_index(), client_->session().probes());
    if (!probes_.up_to_date()) stats_.up_to_date = 0;
  }

  void SubmitMisses(dvec3 origin_m) {
    const std::vector<RayRequest> rays =
        misses_.NextFrame(table_.frame_index(), lattice_, origin_m);
    // With no server, or a congested one, the misses will simply be found again.
    if (!rays.empty() && client_->session().SubmitRays(rays).ok()) stats_.miss_rays += rays.size();
  }

  const std::shared_ptr<Client::Impl> client_;
  const MirrorTable::Options options_;
  gpu::Device device_;
  MirrorTable table_;
  ProbeBuffer probes_;
  MissGatherer misses_;
  EvictedKeys evicted_;
  ViewList last_retry_views_;  // Those for which the evicted keys were last reconsidered.
  std::vector<KeyedCell> changes_;
  Lattice lattice_;
  RemoraMirrorStats stats_;
};

Result<Mirror> Mirror::Create(Client& client, const RemoraMirrorOptions& options) {
  if (options.frames_in_flight > kMaxFramesInFlight) {
    return Status(kRemoraInvalidArgument,
                  absl::StrCat("frames_in_flight is more than ", kMaxFramesInFlight));
  }
  if (options.cells_per_update > kMaxCellsPerUpdate) {
    return Status(kRemoraInvalidArgument,
                  absl::StrCat("cells_per_update is more than ", kMaxCellsPerUpdate));
  }
  if (!client.impl()->AttachMirror()) {
    return Status(kRemoraFailedPrecondition, "the client has a mirror already");
  }
  auto impl = std::make_unique<Impl>(
      client.impl(),
      MirrorTable::Options{
          .slots = client.impl()->table_slots(),
          .max_changes = OrDefault(options.cells_per_update, kDefaultCellsPerUpdate),
          .frames_in_flight = OrDefault(options.frames_in_flight, kDefaultFramesInFlight),
          .reader_stages = OrDefault(options.reader_stages, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT)});
  if (const absl::Status status = impl->Start(options); !status.ok()) return ToPublic(status);
  return Mirror(std::move(impl));
}

Mirror::Mirror(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Mirror::Mirror(Mirror&&) noexcept = default;
Mirror& Mirror::operator=(Mirror&&) noexcept = default;
Mirror::~Mirror() = default;

VkDescriptorBufferInfo Mirror::descriptor() const { return impl_->table().descriptor(); }

VkDescriptorBufferInfo Mirror::reflection_descriptor() const {
  return impl_->probes().descriptor();
}

void Mirror::Update(const RemoraFrame& frame) { impl_->Update(frame); }

Status Mirror::GatherMisses(VkCommandBuffer commands, const RemoraGBuffer& gbuffer) {
  return ToPublic(impl_->misses().Record(commands, gbuffer));
}

RemoraMirrorStats Mirror::stats() const { return impl_->stats(); }

}  // namespace remora
