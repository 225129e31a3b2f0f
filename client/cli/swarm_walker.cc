#include "client/cli/swarm_walker.h"

#include <algorithm>
#include <utility>

#include "remora/v1/scene.pb.h"

namespace remora::cli {
namespace {

dvec3 AsPlace(const v1::Vec3& v) { return {v.x(), v.y(), v.z()}; }

}  // namespace

Stations::Stations(const v1::SceneState& scene) {
  // The outermost surfaces are usually walls.
  const dvec3 size_m = max(AsPlace(scene.high_m()) - AsPlace(scene.low_m()), 0.0);
  low_m_ = AsPlace(scene.low_m()) + size_m / 20.0;
  high_m_ = low_m_ + size_m * 0.9;
  const double ahead_m = std::min(length(size_m) / 5, 10.0);
  for (const v1::SceneCamera& camera : scene.cameras()) {
    places_.push_back(AsPlace(camera.position_m()));
    places_.push_back(places_.back() + AsPlace(camera.forward()) * dvec3(ahead_m, 0, ahead_m));
  }
  if (!places_.empty()) return;
  for (const double x : {0.3, 0.7}) {
    for (const double z : {0.3, 0.7}) {
      places_.push_back(mix(low_m_, high_m_, dvec3(x, 0, z)) +
                        dvec3(0, std::min(size_m.y * 0.45, 1.7), 0));
    }
  }
}

dvec3 Stations::Pick(std::mt19937_64& random) const {
  std::uniform_real_distribution<double> aside_m(-1, 1);
  const dvec3 place = places_[random() % places_.size()];
  return clamp(place + dvec3{aside_m(random), 0, aside_m(random)}, low_m_, high_m_);
}

Walker::Walker(std::shared_ptr<const Stations> stations, double speed_m_s, uint64_t seed)
    : stations_(std::move(stations)), speed_m_s_(speed_m_s), random_(seed) {
  const dvec3 start_m = stations_->Pick(random_);
  goal_m_ = stations_->Pick(random_);
  position_m_ = mix(start_m, goal_m_, std::uniform_real_distribution<double>()(random_));
}

ViewRequest Walker::ViewAt(double time_s) {
  const double step_m = speed_m_s_ * (time_s - std::exchange(time_s_, time_s));
  const double left_m = length(goal_m_ - position_m_);
  const dvec3 forward = left_m > 0 ? (goal_m_ - position_m_) / left_m : dvec3(0);
  position_m_ += forward * std::min(step_m, left_m);
  if (step_m >= left_m) goal_m_ = stations_->Pick(random_);
  return {position_m_, forward, forward * speed_m_s_};
}

}  // namespace remora::cli
