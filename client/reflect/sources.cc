#include "client/reflect/sources.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace remora {
namespace {

// What a texel has beyond this many times the median's luminance is bright. Smaller leaves the few
// sources to stand for even light; larger leaves light in the maps that a lobe's tail picks up.
constexpr float kBrightOverMedian = 3;
// What a difference in nearness counts for, against one in direction, in dividing the light.
// Smaller puts a source between a near and a far patch; larger leaves wide ones undivided.
constexpr float kNearnessScale = 0.5f;
// A source's plane leans towards the probe as if it had this much more spread, squared. Smaller
// lets the rounding of distances tilt it; larger ignores how a floor is foreshortened.
constexpr float kPlaneStiffness = 0.002f;

// A texel of the small maps.
struct Patch {
  vec3 flux{0};
  vec4 place{0};  // Its direction, and its scaled nearness.
};

struct Cluster {
  std::span<Patch> patches;
  vec3 flux{0};
  vec4 mean{0};
  vec4 variance{0};

  explicit Cluster(std::span<Patch> own) : patches(own) {
    for (const Patch& patch : patches) flux += patch.flux;
    for (const Patch& patch : patches) mean += ShareOf(patch) * patch.place;
    for (const Patch& patch : patches) {
      variance += ShareOf(patch) * (patch.place - mean) * (patch.place - mean);
    }
  }

  [[nodiscard]] float ShareOf(const Patch& patch) const {
    return RemoraLuminance(patch.flux) / RemoraLuminance(flux);
  }
  [[nodiscard]] float error() const { return RemoraLuminance(flux) * dot(variance, vec4(1)); }
};

Source ToSource(const Cluster& cluster) {
  const vec3 middle(cluster.mean);
  const vec3 direction = normalize(middle + 1e-9f);
  const float nearness = cluster.mean.w / kNearnessScale;
  // The least-squares plane, as its difference from the one that faces the probe.
  glm::mat3 moments(kPlaneStiffness);
  vec3 excess(0);
  for (const Patch& patch : cluster.patches) {
    const vec3 own(patch.place);
    moments += cluster.ShareOf(patch) * outerProduct(own, own);
    excess += cluster.ShareOf(patch) * own *
              (patch.place.w / kNearnessScale - nearness * dot(own, direction));
  }
  return {cluster.flux, direction, std::sqrt(dot(vec3(cluster.variance), vec3(1))),
          nearness * direction + inverse(moments) * excess};
}

}  // namespace

BrightLight FindSources(const ProbeMaps& maps) {
  std::vector<float> luminances;
  luminances.reserve(kProbeTexels);
  for (const vec3 nits : maps.radiance_nits) luminances.push_back(RemoraLuminance(nits));
  std::ranges::nth_element(luminances, luminances.begin() + kProbeTexels / 2);
  const float limit = kBrightOverMedian * luminances[kProbeTexels / 2];

  BrightLight bright;
  std::vector<Patch> patches(kSmallProbeTexels);
  for (int i = 0; i < kProbeTexels; ++i) {
    const float luminance = RemoraLuminance(maps.radiance_nits[i]);
    const vec3 nits = luminance > limit ? maps.radiance_nits[i] * (1 - limit / luminance) : vec3(0);
    bright.radiance_nits.push_back(nits);
    if (luminance <= limit) continue;
    const int small = i / kRemoraProbeSize / 2 * kRemoraProbeDepthSize + i % kRemoraProbeSize / 2;
    patches[small].flux +=
        nits * ProbeTexelSteradians(ProbeTexelDirection(i, kRemoraProbeSize), kRemoraProbeSize);
    patches[small].place = vec4(ProbeTexelDirection(small, kRemoraProbeDepthSize),
                                kNearnessScale / maps.distances[small]);
  }
  std::erase_if(patches, [](const Patch& patch) { return !(RemoraLuminance(patch.flux) > 0); });
  if (patches.empty()) return bright;

  // The cluster of most error is cut at its mean, across its widest axis.
  std::vector<Cluster> clusters = {Cluster(patches)};
  while (clusters.size() < kRemoraProbeSources) {
    Cluster& worst = *std::ranges::max_element(clusters, {}, &Cluster::error);
    int axis = 0;
    for (int i = 1; i < 4; ++i) axis = worst.variance[i] > worst.variance[axis] ? i : axis;
    const auto is_lower = [&](const Patch& patch) { return patch.place[axis] < worst.mean[axis]; };
    const std::span upper(std::partition(worst.patches.begin(), worst.patches.end(), is_lower),
                          worst.patches.end());
    if (upper.empty() || upper.size() == worst.patches.size()) break;
    const Cluster second(upper);
    worst = Cluster(worst.patches.first(worst.patches.size() - upper.size()));
    clusters.push_back(second);
  }
  std::ranges::transform(clusters, bright.sources.begin(), ToSource);
  return bright;
}

}  // namespace remora
