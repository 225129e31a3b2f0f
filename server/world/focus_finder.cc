#include "server/world/focus_finder.h"

#include <algorithm>
#include <utility>

namespace remora {
namespace {

// Foci are listed for blocks of this level, 1 m by default, and there is a list for this many of
// the table's cells. Smaller blocks need more lists; larger aim rays at foci that are hidden there.
constexpr int kBlockLevel = 4;
constexpr uint32_t kCellsPerList = 32;
constexpr uint32_t kFewestLists = 1 << 12;

// Glints are outlined once in this many ticks, as a GPU takes as long for one as for many. That is
// one glint for so many of a tick's rays, up to the last number. More take time from the light;
// with fewer, rare light comes late.
constexpr uint32_t kTicksPerOutline = 12;
constexpr double kRaysPerGlint = 1 << 13;
constexpr uint32_t kMostGlints = 64;

// Cells try a focus once for this many of a tick's rays, within these bounds. More trials make
// ticks overrun; with fewer, paths go on ending in cells that lack its light.
constexpr double kRaysPerTrial = 4000;
constexpr double kFewestTrials = 1 << 10;
constexpr uint32_t kMostTrials = 1 << 14;

// The cells that are awake share this many paths before a black one may sleep. The first path that
// finds an opening finds it for all. Fewer miss smaller openings; more delay the word that a dark
// room is dark.
constexpr uint32_t kPathsToFindLight = 1 << 20;

}  // namespace

FocusFinder::FocusFinder(Device& device, const DeviceCache& cache, const WorkQueues& queues)
    : device_(device),
      cache_(cache),
      queues_(queues),
      foci_(device, kFocusEntries),
      all_foci_(device, kFocusEntries),
      origins_(device, kFocusEntries),
      totals_(device, 1),
      lists_(device, std::max(cache.capacity() / kCellsPerList, kFewestLists)),
      glints_(device, kMostGlints),
      glint_counts_(device, 1 + GlintQueue::kClaims),
      found_(device, kMostGlints),
      trials_(device, kMostTrials),
      ticks_to_outline_(kTicksPerOutline) {}

FociView FocusFinder::lists() const {
  return {foci_.data(), lists_.array(), 1 / cache_.cells().grid.SizeOf(kBlockLevel)};
}

FociView FocusFinder::view() const { return known_.live > 0 ? lists() : FociView(); }

FociView FocusFinder::view_for_checks() const {
  FociView view = lists();
  view.foci = known_.newest > 0 ? all_foci_.data() : nullptr;
  return view;
}

uint32_t FocusFinder::paths_to_find_light() const {
  return kPathsToFindLight / std::max(most_awake_, 1u);
}

GlintQueue FocusFinder::glints() const {
  const uint32_t room = known_.live < kFocusEntries - 1 ? kMostGlints : 0;
  return {{{glints_.data(), room}, glint_counts_.data()}, glint_counts_.data() + 1};
}

void FocusFinder::Advance(const SceneView& scene, uint64_t revision, double rays, uint32_t seed) {
  if (std::exchange(reviewed_revision_, revision) != revision && known_.newest > 0) {
    device_.Run(
        ReviewFoci{scene, cache_.cells(), seed, table(), &queues_.counters()->discovery_rays});
  }
  if (known_.newest > 0) Try(scene, rays, seed);
  if (--ticks_to_outline_ > 0) return;
  ticks_to_outline_ = kTicksPerOutline;
  Outline(scene, rays, seed);
}

void FocusFinder::Outline(const SceneView& scene, double rays, uint32_t seed) {
  Stream<Glint> some = glints().glints;
  some.items.size =
      static_cast<uint32_t>(std::min<double>(1 + rays / kRaysPerGlint, some.items.size));
  device_.Run(OutlineFoci{scene, cache_.cells(), some, seed, found_.data(),
                          &queues_.counters()->discovery_rays});
  device_.Run(KeepFoci{glints().glints, {found_.data(), some.items.size}, table()});
  device_.Zero(glint_counts_.data(), glint_counts_.size() * sizeof(uint32_t));
}

void FocusFinder::Try(const SceneView& scene, double rays, uint32_t seed) {
  TickCounters* counters = queues_.counters();
  const auto room =
      static_cast<uint32_t>(std::clamp<double>(rays / kRaysPerTrial, kFewestTrials, kMostTrials));
  const Stream<FocusTrial> trials{{trials_.data(), room}, &counters->foci.trials};
  const CellTable cells = cache_.cells();
  const CellPoint* points = cache_.surfaces().points;
  device_.Run(QueueFocusTrials{table(), cells, cache_.light(), trials});
  device_.Run(
      TryFoci{scene, cells, points, table(), lists(), seed, trials, &counters->discovery_rays});
  device_.Run(AdoptFoci{table(), trials, points, cells, cache_.light(), lists(), &counters->foci});
}

bool FocusFinder::Collect(const TickCounters& done, bool is_calm) {
  most_awake_ = is_calm ? 0 : std::max(most_awake_, done.awake.unsettled + done.awake.others);
  const uint32_t newest = known_.newest;
  const bool has_outlined = ticks_to_outline_ == kTicksPerOutline;
  if (has_outlined || newest > 0) {
    for (const FocusTotals& totals : totals_.Download(1)) known_ = totals;
  }
  if (!has_outlined && is_calm && glint_counts_.Download(1) != std::vector{0u}) {
    ticks_to_outline_ = 1;
    return true;
  }
  return done.foci.trials > 0 || known_.newest != newest;
}

}  // namespace remora
