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

absl::Status Stopping() { return absl::UnavailableError("the world is stopping"); }

}  // namespace

void DirectQueries::Add(const v1::DirectRequest& request, v1::DirectLight* light, Done done) {
  absl::StatusOr<std::vector<Spot>> points = ReadPoints(request);
  if (!points.ok()) return done(points.status());
  std::unique_lock lock(mutex_);
  if (!closed_) return waiting_.push_back({*std::move(points), light, std::move(done)});
  lock.unlock();
  done(Stopping());
}

bool DirectQueries::Answer(World& world, uint64_t revision) {
  std::vector<Query> queries;
  std::vector<Spot> points;
  std::unique_lock lock(mutex_);
  while (!waiting_.empty() &&
         points.size() + waiting_.front().points.size() <= edit_limits::kDirectPoints) {
    const Query& query = queries.emplace_back(std::move(waiting_.front()));
    points.insert(points.end(), query.points.begin(), query.points.end());
    waiting_.pop_front();
  }
  const bool has_more = !waiting_.empty();
  lock.unlock();
  if (queries.empty()) return false;

  const absl::StatusOr<std::vector<vec3>> lux =
      CatchOutOfMemory([&] { return world.MeasureDirect(points); });
  size_t next = 0;
  for (const Query& query : queries) {
    query.light->set_revision(revision);
    for (size_t i = 0; lux.ok() && i < query.points.size(); ++i, ++next) {
      for (int c = 0; c < 3; ++c) query.light->add_irradiances_lux((*lux)[next][c]);
    }
    query.done(lux.status());
  }
  return has_more;
}

void DirectQueries::Refuse(const absl::Status& cause) {
  std::unique_lock lock(mutex_);
  const std::deque<Query> refused = std::exchange(waiting_, {});
  lock.unlock();
  for (const Query& query : refused) query.done(cause);
}

void DirectQueries::Close() {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }
  Refuse(Stopping());
}

}  // namespace remora
