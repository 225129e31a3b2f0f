#include "server/host/reference_queries.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/transport/reference_limits.h"
#include "remora/v1/service.pb.h"
#include "server/memory/out_of_memory.h"
#include "server/scene/limits.h"

namespace remora {
namespace {

// Of a tick's time, and on top of it. Larger slows the cache's light; smaller, the picture.
constexpr double kTickShare = 0.25;

dvec3 ReadVector(const v1::Vec3& v) { return {v.x(), v.y(), v.z()}; }

absl::StatusOr<Camera> ReadCamera(const v1::SceneCamera& message) {
  const dvec3 position_m = ReadVector(message.position_m());
  const dvec3 forward = ReadVector(message.forward());
  const dvec3 up = ReadVector(message.up());
  const float fov_rad = message.vertical_fov_rad();
  if (!all(lessThanEqual(abs(position_m), dvec3(kMaxSceneReachM)))) {
    return absl::InvalidArgumentError(
        absl::StrCat("the camera's position is not finite, or beyond ", kMaxSceneReachM, " m"));
  }
  if (!std::isnormal(length(forward))) {
    return absl::InvalidArgumentError("the camera's `forward` is zero or not finite");
  }
  if (!std::isfinite(length(up))) {
    return absl::InvalidArgumentError("the camera's `up` is not finite");
  }
  if (!(fov_rad > 0 && fov_rad < std::numbers::pi)) {
    return absl::InvalidArgumentError("the camera's field of view must lie between 0 and pi");
  }
  Camera camera;
  camera.position_m = position_m;
  camera.forward = normalize(forward);
  if (length(up) > 0) camera.up = normalize(up);
  camera.vertical_fov_rad = fov_rad;
  return camera;
}

absl::StatusOr<ReferenceJob> ReadJob(const v1::ReferenceRequest& request) {
  const uint32_t width = request.width();
  const uint32_t height = request.height();
  if (absl::Status status = CheckReferenceSize(width, height); !status.ok()) {
    return status;
  }
  if (uint64_t{request.first_row()} + request.rows() > height) {
    return absl::InvalidArgumentError("the rows reach past the bottom of the picture");
  }
  absl::StatusOr<Camera> camera = ReadCamera(request.camera());
  if (!camera.ok()) return camera.status();
  return ReferenceJob{.camera = *std::move(camera),
                      .width = width,
                      .height = height,
                      .first_row = request.first_row(),
                      .rows = std::min(request.rows(), kMaxReferencePixels / width),
                      .pass = request.pass(),
                      .is_matte = request.matte()};
}

}  // namespace

void ReferenceQueries::Add(const v1::ReferenceRequest& request, v1::ReferenceRows* rows,
                           QueryDone done) {
  absl::StatusOr<ReferenceJob> job = ReadJob(request);
  if (!job.ok()) return done(job.status());
  Push({*std::move(job), rows, std::move(done)});
}

bool ReferenceQueries::Answer(World& world, uint64_t revision, double tick_ms) {
  bool is_first = true;
  for (ReferenceQuery& query :
       TakeWhile([&](const ReferenceQuery&) { return std::exchange(is_first, false); })) {
    ReferenceJob& job = query.job;
    // A row that spans an edit has the older revision, so the caller will trace it again.
    if (job.nits.empty()) query.rows->set_revision(revision);
    const absl::Status status = CatchOutOfMemory([&] {
      if (job.rows == 0) return absl::OkStatus();
      absl::Status traced = world.TraceReference(job, kTickShare * tick_ms);
      if (!traced.ok() || job.nits.size() < job.width) return traced;
      query.rows->set_rows(job.nits.size() / job.width);
      query.rows->set_paths(job.paths);
      const auto* floats = reinterpret_cast<const float*>(job.nits.data());
      query.rows->mutable_radiances_nits()->Add(floats, floats + 3 * job.nits.size());
      return traced;
    });
    if (status.ok() && job.rows > 0 && query.rows->rows() == 0) {
      Push(std::move(query));
    } else {
      query.done(status);
    }
  }
  return has_more();
}

}  // namespace remora
