#include "server/host/direct_queries.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/transport/edit_limits.h"
#include "remora/v1/service.pb.h"
#include "server/memory/out_of_memory.h"
#include "server/scene/limits.h"

namespace remora {
namespace {

absl::StatusOr<std::vector<Spot>> ReadPoints(const v1::DirectRequest& request) {
  const auto& p = request.positions_m();
  const auto& n = request.normals();
  if (p.size() % 3 != 0 || n.size() != p.size()) {
    return absl::InvalidArgumentError("each point needs three numbers in both lists");
  }
  if (std::cmp_greater(p.size() / 3, edit_limits::kDirectPoints)) {
    return absl::ResourceExhaustedError(
        absl::StrCat("a request has ", edit_limits::kDirectPoints, " points at most"));
  }
  std::vector<Spot> points;
  for (int i = 0; i < p.size(); i += 3) {
    const dvec3 position_m(p[i], p[i + 1], p[i + 2]);
    const dvec3 normal(n[i], n[i + 1], n[i + 2]);
    const double size = length(normal);
    if (!all(lessThanEqual(abs(position_m), dvec3(kMaxSceneReachM))) || !std::isfinite(size)) {
      return absl::InvalidArgumentError(
          absl::StrCat("point ", i / 3, " is not finite, or beyond ", kMaxSceneReachM, " m"));
    }
    points.push_back({.position_m = position_m, .normal = vec3(size > 0 ? normal / size : normal)});
  }
  return points;
}

}  // namespace

void DirectQueries::Add(const v1::DirectRequest& request, v1::DirectLight* light, QueryDone done) {
  absl::StatusOr<std::vector<Spot>> points = ReadPoints(request);
  if (!points.ok()) return done(points.status());
  Push({*std::move(points), light, std::move(done)});
}

bool DirectQueries::Answer(World& world, uint64_t revision) {
  std::vector<Spot> points;
  const std::vector<DirectQuery> queries = TakeWhile([&](const DirectQuery& query) {
    if (points.size() + query.points.size() > edit_limits::kDirectPoints) return false;
    points.insert(points.end(), query.points.begin(), query.points.end());
    return true;
  });
  if (queries.empty()) return false;

  const absl::StatusOr<std::vector<vec3>> lux =
      CatchOutOfMemory([&] { return world.MeasureDirect(points); });
  size_t next = 0;
  for (const DirectQuery& query : queries) {
    query.light->set_revision(revision);
    for (size_t i = 0; lux.ok() && i < query.points.size(); ++i, ++next) {
      for (int c = 0; c < 3; ++c) query.light->add_irradiances_lux((*lux)[next][c]);
    }
    query.done(lux.status());
  }
  return has_more();
}

}  // namespace remora
