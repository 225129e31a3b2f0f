// Where simulated players go. They heed no walls, so they keep between the scene's cameras.
#pragma once

#include <memory>
#include <random>
#include <vector>

#include "proto/codec/demand.h"

namespace remora {
namespace v1 {
class SceneState;
}

namespace cli {

// The places that players walk between: each camera and a point ahead of it or, in a scene with no
// camera, the middle.
class Waypoints {
 public:
  explicit Waypoints(const v1::SceneState& scene);

  // Around one of them, and within the scene's box.
  dvec3 Pick(std::mt19937_64& random) const;

 private:
  std::vector<dvec3> places_;
  dvec3 low_m_;
  dvec3 high_m_;
};

// Walks in straight lines from one picked place to the next, looking where it goes.
class Walker {
 public:
  Walker(std::shared_ptr<const Waypoints> waypoints, double speed_m_s, uint64_t seed);

  // Times must not go back.
  ViewRequest ViewAt(double time_s);

 private:
  std::shared_ptr<const Waypoints> waypoints_;
  double speed_m_s_;
  std::mt19937_64 random_;
  dvec3 position_m_;
  dvec3 goal_m_;
  double time_s_ = 0;
};

}  // namespace cli
}  // namespace remora
