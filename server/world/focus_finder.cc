#include "server/world/focus_finder.h"

#include <algorithm>
#include <utility>

namespace remora {
namespace {

// Foci are listed for blocks of this level, 1 m by default, and there is a list for this many of
// the table's cells. Smaller blocks need more lists; larger aim rays at foci that are hidden there.
constexpr int kBlockLevel = 4;
constexpr uint32_t kCellsPerList = 4;

// A tick outlines a glint for this many of its rays, and at most the second number. More glints
// take rays from the light; with fewer, the foci of a scene with many come late.
constexpr double kRaysPerGlint = 1 << 16;
constexpr uint32_t kMostGlints = 64;
// Cells try a focus once for this many of a tick's rays, and at least the second number of times.
// More trials make ticks overrun; with fewer, paths go on ending in cells that lack its light.
constexpr double kRaysPerTrial = 400;
constexpr double kFewestTrials = 2048;

}  // namespace

FocusFinder::FocusFinder(Device& device, const DeviceCache& cache, const WorkQueues& queues)
    : device_(device),
      cache_(cache),
      queues_(queues),
      foci_(device, kFocusEntries),
      origins_(device, kFocusEntries),
      totals_(device, 1),
      lists_(device, cache.capacity() / kCellsPerList),
      glints_(device, kMostGlints),
      found_(device, kMostGlints) {}

FociView FocusFinder::lists() const {
  return {foci_.data(), lists_.array(), 1 / cache_.cells().grid.SizeOf(kBlockLevel)};
}

FociView FocusFinder::view() const { return known_.live > 0 ? lists() : FociView(); }

Stream<Glint> FocusFinder::glints(double rays) const {
  const auto room = static_cast<uint32_t>(std::min<double>(1 + rays / kRaysPerGlint, kMostGlints));
  return {{glints_.data(), known_.live < kFocusEntries - 1 ? room : 0},
          &queues_.counters()->foci.glints};
}

void FocusFinder::Advance(const SceneView& scene, uint64_t revision,
                          double rays, uint32_t seed) {
  TickCounters* counters = queues_.counters();
  uint64_t* ray_count = &counters->discovery_rays;
  if (std::exchange(reviewed_revision_, revision) != revision && known_.live > 0) {
    device_.Run(ReviewFoci{scene, seed, table(), ray_count});
  }
  device_.Run(OutlineFoci{scene, glints(rays), table(), seed, found_.data(), ray_count});
  device_.Run(KeepFoci{glints(rays), found_.data(), table()});
  if (known_.live == 0) return;
  device_.Run(TryFoci{scene, table(), cache_.surfaces().points,
                      static_cast<uint32_t>(std::max(rays / kRaysPerTrial, kFewestTrials)), seed, cache_.cells(), cache_.light(),
                      lists(), &counters->foci, ray_count});
}

bool FocusFinder::Collect(const FocusCounters& done) {
  const uint32_t newest = known_.newest;
  if (done.glints > 0 || known_.live > 0) known_ = totals_.Download(1).at(0);
  if (getenv("DBG") && known_.newest != newest) { auto f = foci_.Download(256); auto o = origins_.Download(256); for (uint32_t n = newest + 1; n <= known_.newest; ++n) { auto x = f[n % 256]; printf("focus %u %.3f %.3f %.3f r %.3f d %.2f lux %.3g over %.3g trials %u\n", n, x.center.x, x.center.y, x.center.z, x.radius, length(x.center - o[n%256].glint.from.position), o[n%256].lux, o[n%256].glint.least_lux / 100, done.trials); } }  // TUNE
  return done.trials > 0 || known_.newest != newest;
}

}  // namespace remora
