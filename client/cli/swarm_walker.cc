#include "client/cli/swarm_walker.h"

#include <algorithm>
#include <array>
#include <utility>

#include "remora/v1/scene.pb.h"

namespace remora::cli {
namespace {

// Players keep this share of the scene's box away from each side, where there usually are walls.
// With less they walk in the walls; with more they crowd in the middle.
constexpr double kWallMargin = 0.05;
// A camera's second waypoint lies ahead of it by this share of the box's diagonal, up to a limit.
// Further, players leave what the camera shows; nearer, they hardly walk.
constexpr double kAheadShare = 0.2;
constexpr double kMaxAheadM = 10;
// Players scatter this far around a waypoint. With less they share more cells than real players
// do; with more they stray through walls.
constexpr double kScatterM = 1;
// In a scene with no camera, the waypoints lie at these shares of the box along x and z, at eye
// height or, in a low scene, at a share of its height.
constexpr std::array kMiddleShares = {0.3, 0.7};
constexpr double kEyeHeightM = 1.7;
constexpr double kLowEyeShare = 0.45;

dvec3 AsPlace(const v1::Vec3& v) { return {v.x(), v.y(), v.z()}; }

}  // namespace

Waypoints::Waypoints(const v1::SceneState& scene) {
  const dvec3 size_m = max(AsPlace(scene.high_m()) - AsPlace(scene.low_m()), 0.0);
  low_m_ = AsPlace(scene.low_m()) + size_m * kWallMargin;
  high_m_ = low_m_ + size_m * (1 - 2 * kWallMargin);
  const double ahead_m = std::min(length(size_m) * kAheadShare, kMaxAheadM);
  for (const v1::SceneCamera& camera : scene.cameras()) {
    places_.push_back(AsPlace(camera.position_m()));
    places_.push_back(places_.back() + AsPlace(camera.forward()) * dvec3(ahead_m, 0, ahead_m));
  }
  if (!places_.empty()) return;
  for (const double x : kMiddleShares) {
    for (const double z : kMiddleShares) {
      places_.push_back(mix(low_m_, high_m_, dvec3(x, 0, z)) +
                        dvec3(0, std::min(size_m.y * kLowEyeShare, kEyeHeightM), 0));
    }
  }
}

dvec3 Waypoints::Pick(std::mt19937_64& random) const {
  std::uniform_real_distribution<double> aside_m(-kScatterM, kScatterM);
  const dvec3 place = places_[random() % places_.size()];
  return clamp(place + dvec3{aside_m(random), 0, aside_m(random)}, low_m_, high_m_);
}

Walker::Walker(std::shared_ptr<const Waypoints> waypoints, double speed_m_s, uint64_t seed)
    : waypoints_(std::move(waypoints)), speed_m_s_(speed_m_s), random_(seed) {
  const dvec3 start_m = waypoints_->Pick(random_);
  goal_m_ = waypoints_->Pick(random_);
  position_m_ = mix(start_m, goal_m_, std::uniform_real_distribution<double>()(random_));
}

ViewRequest Walker::ViewAt(double time_s) {
  const double step_m = speed_m_s_ * (time_s - std::exchange(time_s_, time_s));
  const double left_m = length(goal_m_ - position_m_);
  const dvec3 forward = left_m > 0 ? (goal_m_ - position_m_) / left_m : dvec3(0);
  position_m_ += forward * std::min(step_m, left_m);
  if (step_m >= left_m) goal_m_ = waypoints_->Pick(random_);
  return {position_m_, forward, forward * speed_m_s_};
}

}  // namespace remora::cli
