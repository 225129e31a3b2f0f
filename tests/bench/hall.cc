#include "tests/bench/hall.h"

#include <glm/gtc/quaternion.hpp>

#include "tests/bench/view_points.h"

namespace remora::test::hall {
namespace {

constexpr float kWalkingSpeedMS = 1.4f;
constexpr double kUsableMissesPct = 0.1;
constexpr double kPatienceS = 10;  // For a view to become usable.

Shot MainShot() { return {"sponza", "CameraMain"}; }
const Scene& Sponza() { return SceneNamed(MainShot().scene); }

Camera CameraAfterWalking(double seconds) {
  Camera camera = CameraOf(MainShot());
  camera.position_m = WalkerAt(seconds).position_m;
  return camera;
}

}  // namespace

Viewer Standing() { return ViewerAt(CameraOf(MainShot())); }

Viewer WalkerAt(double seconds) {
  const Viewer start = Standing();
  const vec3 velocity = normalize(start.forward * vec3(1, 0, 1)) * kWalkingSpeedMS;
  return {start.position_m + dvec3(velocity) * seconds, start.forward, velocity};
}

const std::string& SunName() { return Sponza().lights.at(0).name; }

vec3 SunDirection(double degrees) {
  const vec3 direction = Sponza().lights.at(0).direction;
  const vec3 axis = normalize(cross(direction, vec3(0, 0, 1)));
  return glm::angleAxis(static_cast<float>(glm::radians(degrees)), axis) * direction;
}

std::vector<ShadedPoint> PointsAfterWalking(double seconds) {
  return PointsInView(Sponza(), CameraAfterWalking(seconds), SeededPixels()).points;
}

Truth FirstView() { return TraceView(Sponza(), CameraOf(MainShot())); }

Truth ViewAfterWalking(double seconds) { return TraceView(Sponza(), CameraAfterWalking(seconds)); }

Truth ViewWithSunTurned(double degrees) {
  Scene scene = Sponza();
  scene.lights.at(0).direction = SunDirection(degrees);
  return TraceView(scene, CameraOf(MainShot()));
}

Truth ViewWithSunOff() {
  Scene scene = Sponza();
  scene.lights.at(0).intensity = 0;
  return TraceView(scene, CameraOf(MainShot()));
}

double MillisecondsUntilUsable(Player& player, const Truth& truth, const Stopwatch& clock,
                               Figures& figures, const std::string& prefix) {
  Reading reading;
  bool usable = false;
  do {
    reading = player.Read(truth.points);
    usable = Compare(reading.lux, truth.lux).median <= kUsableErrorPct &&
             reading.misses_pct <= kUsableMissesPct;
  } while (!usable && clock.seconds() < kPatienceS);
  Report(figures, prefix, reading, truth);
  return usable ? 1000 * clock.SecondsAt(reading.time) : kNever;
}

}  // namespace remora::test::hall
