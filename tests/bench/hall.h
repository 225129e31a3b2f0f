// Sponza as the stream's benchmarks know it: its main camera, a walk from there, and its sun.
#pragma once

#include "tests/bench/player.h"

namespace remora::test::hall {

inline constexpr double kWalkSeconds = 8;

// The same camera, held still or on a walk that goes straight and level at 1.4 m/s.
Viewer Standing();
Viewer WalkerAt(double seconds);

const std::string& SunName();
// Turned from where the scene has it.
vec3 SunDirection(double degrees);

// What the walker sees.
std::vector<ShadedPoint> PointsAfterWalking(double seconds);

// The truth of the camera's picture: as the scene has it, and after a change.
Truth FirstView();
Truth ViewAfterWalking(double seconds);
Truth ViewWithSunTurned(double degrees);
Truth ViewWithSunOff();

// Reads frame after frame until the view is usable: its median error is kUsableErrorPct at most,
// and next to no pixel misses. Reports that frame, or the last if none was, under `prefix`. Returns
// its time on `clock`, or kNever.
double MillisecondsUntilUsable(Player& player, const Truth& truth, const Stopwatch& clock,
                               Figures& figures, const std::string& prefix);

}  // namespace remora::test::hall
