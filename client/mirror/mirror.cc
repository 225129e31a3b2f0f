#include "remora/mirror.h"

#include "absl/strings/str_cat.h"
#include "client/mirror/feed.h"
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

uint32_t OrDefault(uint32_t value, uint32_t otherwise) { return value != 0 ? value : otherwise; }

}  // namespace

class Mirror::Impl {
 public:
  Impl(std::unique_ptr<MirrorFeed> feed, const MirrorTable::Options& options)
      : feed_(std::move(feed)), options_(options) {}

  absl::Status Start(const RemoraMirrorOptions& options) {
    REMORA_GET(device_, gpu::Device::Borrow(options));
    REMORA_GET(table_, MirrorTable::Create(device_, options_));
    REMORA_GET(misses_,
               MissGatherer::Create(device_, table_.descriptor(), options_.frames_in_flight));
    REMORA_GET(probes_,
               ProbeBuffer::Create(device_, {feed_->client().probe_slots(),
                                             options_.frames_in_flight, options_.reader_stages}));
    stats_.slots = options_.slots;
    stats_.gpu_bytes = table_.gpu_bytes() + misses_.gpu_bytes() + probes_.gpu_bytes();
    return absl::OkStatus();
  }

  void Update(const RemoraFrame& frame) {
    CollectEvictions();
    feed_->StartFrame(options_.max_changes);
    RecordTable(frame, feed_->Take(options_.max_changes));
    RecordProbes(frame);
    SubmitMisses(ToGlm(frame.origin_m));
  }

  [[nodiscard]] const MirrorTable& table() const { return table_; }
  [[nodiscard]] const ProbeBuffer& probes() const { return probes_; }
  [[nodiscard]] MissGatherer& misses() { return misses_; }
  [[nodiscard]] const RemoraMirrorStats& stats() const { return stats_; }

 private:
  void CollectEvictions() {
    feed_->AddEvicted(table_.NextFrame());
    stats_.evictions = feed_->evictions();
    stats_.cells = table_.live_cells();
  }

  void RecordTable(const RemoraFrame& frame, const MirrorFeed::Batch& batch) {
    table_.Record(frame.commands, {.lattice = feed_->lattice(),
                                   .origin_m = ToGlm(frame.origin_m),
                                   .views = feed_->eyes(),
                                   .clear = batch.clear,
                                   .changes = batch.changes});
    stats_.uploads += batch.changes.size();
    stats_.up_to_date = feed_->up_to_date();
  }

  void RecordProbes(const RemoraFrame& frame) {
    probes_.Record(frame.commands, table_.frame_index(), session().probes());
    if (!probes_.up_to_date()) stats_.up_to_date = 0;
  }

  void SubmitMisses(dvec3 origin_m) {
    const std::vector<RayRequest> rays =
        misses_.NextFrame(table_.frame_index(), feed_->lattice(), origin_m);
    // With no server, or a congested one, the misses will simply be found again.
    if (!rays.empty() && session().SubmitRays(rays).ok()) stats_.miss_rays += rays.size();
  }

  [[nodiscard]] Session& session() const { return feed_->client().session(); }

  const std::unique_ptr<MirrorFeed> feed_;
  const MirrorTable::Options options_;
  gpu::Device device_;
  MirrorTable table_;
  ProbeBuffer probes_;
  MissGatherer misses_;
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
  const MirrorTable::Options table{
      .slots = client.impl()->table_slots(),
      .max_changes = OrDefault(options.cells_per_update, kDefaultCellsPerUpdate),
      .frames_in_flight = OrDefault(options.frames_in_flight, kDefaultFramesInFlight),
      .reader_stages = OrDefault(options.reader_stages, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT)};
  absl::StatusOr<std::unique_ptr<MirrorFeed>> feed =
      MirrorFeed::Attach(client, table.frames_in_flight);
  if (!feed.ok()) return ToPublic(feed.status());
  auto impl = std::make_unique<Impl>(*std::move(feed), table);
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
