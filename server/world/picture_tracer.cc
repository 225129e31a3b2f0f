#include "server/world/picture_tracer.h"

#include <algorithm>
#include <cmath>

#include "server/world/clock.h"

namespace remora {
namespace {

// A guess. Fewer make calls return short of their rows; more leave time unused.
constexpr double kRaysPerPath = 8;
// For a pixel in one call. More make a fast GPU's answers rarer; fewer cost bytes for each path.
constexpr double kMostPaths = 256;
// The first launch takes this share of the paths that should fit the time, and later ones follow
// its pace. Larger overruns in a white room, where paths are long; smaller leaves a GPU idle.
constexpr double kFirstShare = 1.0 / 8;

// A camera that looks along its `up` is turned as the preview's is.
Pinhole MakePinhole(const ReferenceJob& job, dvec3 origin_m) {
  const dvec3 forward = normalize(dvec3(job.camera.forward));
  dvec3 right = cross(forward, dvec3(job.camera.up));
  if (length(right) < 1e-6) {
    right = cross(forward, std::abs(forward.y) > 0.5 ? dvec3(0, 0, -1) : dvec3(0, 1, 0));
  }
  right = normalize(right) * (2 * std::tan(job.camera.vertical_fov_rad / 2.0) / job.height);
  const dvec3 down = cross(forward, right);
  return {vec3(job.camera.position_m - origin_m),
          vec3(forward - right * (job.width / 2.0) - down * (job.height / 2.0)), vec3(right),
          vec3(down), job.width};
}

}  // namespace

absl::Status PictureTracer::Advance(const Scene& scene, const SceneView& view, ReferenceJob& job,
                                    double budget_ms, uint64_t& rays) {
  const Clock::time_point start = Clock::now();
  glosses_.Follow(scene);
  while (glosses_.UploadPiece()) {
    if (MillisecondsSince(start) >= budget_ms) return device_.Finish();
  }
  if (absl::Status status = device_.Finish(); !status.ok()) return status;

  const size_t asked = size_t{job.rows} * job.width;
  const double fitting = device_.speed().rays_per_ms * budget_ms / kRaysPerPath;
  if (job.paths == 0) {
    job.paths = static_cast<uint32_t>(
        std::clamp(fitting / std::max(static_cast<double>(asked), 1.0), 1.0, kMostPaths));
  }
  double pixels = std::max(kFirstShare * fitting / job.paths, 1.0);
  while (job.nits.size() < asked && pixels >= 1) {
    const size_t done = job.nits.size();
    size_t end = done + static_cast<size_t>(std::min(pixels, static_cast<double>(asked - done)));
    // An answer has whole rows, so no row is begun that there is no time for.
    if (end >= job.width) end -= end % job.width;
    if (end <= done) break;
    const Clock::time_point launched = Clock::now();
    if (absl::Status status = Trace(view, job, end - done, rays); !status.ok()) return status;
    const double pixels_per_ms = static_cast<double>(end - done) / MillisecondsSince(launched);
    pixels = std::min(pixels_per_ms * (budget_ms - MillisecondsSince(start)), fitting / job.paths);
  }
  return absl::OkStatus();
}

absl::Status PictureTracer::Trace(const SceneView& view, ReferenceJob& job, uint32_t pixels,
                                  uint64_t& rays) {
  if (nits_.size() < pixels) nits_ = Buffer<vec4>(device_, pixels);
  device_.Zero(nits_.data(), pixels * sizeof(vec4));
  rays_.Assign(device_, std::span(&rays, 1));
  device_.Run(TracePixels{view, glosses_.view(), MakePinhole(job, origin_m_), job.is_matte,
                          job.first_row * job.width + static_cast<uint32_t>(job.nits.size()),
                          pixels, job.paths, job.pass, nits_.data(), rays_.data()});
  const std::vector<vec4> means = nits_.Download(pixels);
  const std::vector<uint64_t> counted = rays_.Download(1);
  if (absl::Status status = device_.Finish(); !status.ok()) return status;
  for (const vec4 mean : means) job.nits.emplace_back(mean);
  rays = counted[0];
  return absl::OkStatus();
}

}  // namespace remora
